//! An instruction as people read it.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv7;

use super::{Content, Steps};
use crate::image::Image;
use crate::ir::Flow;
use crate::processor::Processor;
use crate::{aarch64, x86};

/// The instruction at `address`. Any address in it is written as `{:#x}` writes it.
pub fn text(image: &Image, address: u64) -> String {
    let bytes = image.bytes_from(address);
    let text = match image.processor {
        Processor::X86_64 | Processor::X86 => return x86::text(image, address),
        Processor::Aarch64 => aarch64::decode(bytes).map(|instruction| instruction.to_string()),
        Processor::Arm => {
            let thumb = image.survey.content_at(address) == Some(Content::Thumb);
            let decoder = armv7::InstDecoder::default().with_thumb_mode(thumb);
            let bytes = if !thumb && pairs_the_last_register(bytes) { &[] } else { bytes };
            decoder.decode(&mut U8Reader::new(bytes)).ok().map(|it| it.to_string())
        }
    };
    let Some(step) = Steps::new(image, &(address..address.saturating_add(4))).next() else {
        return String::new();
    };
    let encoding = || {
        let bytes = image.bytes_of(&(address..step.end)).iter().map(|byte| format!("{byte:#04x}"));
        format!(".byte {}", Vec::from_iter(bytes).join(", "))
    };
    // The decoder writes a target as its distance, after a dollar sign.
    match (text.as_deref().and_then(|text| text.split_once('$')), step.flow) {
        (
            Some((start, _)),
            Flow::Call(Some(target)) | Flow::Jump(target) | Flow::Branch(target, _),
        ) => {
            format!("{start}{target:#x}")
        }
        _ => text.unwrap_or_else(encoding),
    }
}

/// An `ldrd` or `strd` of `pc` and the register after it, on which the decoder panics.
fn pairs_the_last_register(bytes: &[u8]) -> bool {
    bytes.first_chunk().is_some_and(|&word| u32::from_le_bytes(word) & 0x0e10_f0d0 == 0xf0d0)
}

#[cfg(test)]
mod tests {
    use crate::{Hints, Processor, Target};

    #[test]
    fn a_pair_of_registers_past_the_last_is_shown_as_bytes() {
        let words = [0xe92d_4010u32, 0xe1c0_f0d0, 0xe180_f0f1, 0xe1c0_20d0, 0xe8bd_8010];
        let dump = words.map(u32::to_le_bytes).concat();
        let target = Target { processor: Some(Processor::Arm), base: Some(0x1000) };
        let file = target.select(&dump).unwrap();
        let (_, code) = crate::open(&file, &Hints::default()).unwrap();
        assert_eq!(code.text(0x1004), ".byte 0xd0, 0xf0, 0xc0, 0xe1");
        assert_eq!(code.text(0x1008), ".byte 0xf1, 0xf0, 0x80, 0xe1");
        assert!(code.text(0x100c).starts_with("ldrd r2, r3"));
    }
}
