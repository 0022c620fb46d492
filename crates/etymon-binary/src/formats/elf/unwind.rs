//! The function ranges in `.eh_frame`, which stripping leaves.

use gimli::{
    BaseAddresses, CallFrameInstruction, CieOrFde, EhFrame, EhFrameHdr, LittleEndian, UnwindSection,
};
use rustc_hash::FxHashMap;

use crate::image::{Image, UnwindRange};

/// The address of `.eh_frame`, from the header at `address`.
pub fn locate(image: &Image, address: u64) -> Option<u64> {
    let bases = BaseAddresses::default().set_eh_frame_hdr(address);
    let header = EhFrameHdr::new(image.bytes_from(address), LittleEndian).parse(&bases, 8).ok()?;
    header.eh_frame_ptr().direct().ok()
}

/// The entries up to the first that cannot be read.
pub fn ranges(bytes: &[u8], address: u64) -> Vec<UnwindRange> {
    let bases = BaseAddresses::default().set_eh_frame(address);
    let mut frames = EhFrame::new(bytes, LittleEndian);
    frames.set_address_size(8);
    let mut entries = frames.entries(&bases);
    let mut ranges = Vec::new();
    let mut common = FxHashMap::default();
    while let Ok(Some(entry)) = entries.next() {
        let CieOrFde::Fde(partial) = entry else { continue };
        let parsed = partial.parse(|frames, bases, offset| {
            common.entry(offset.0).or_insert_with(|| frames.cie_from_offset(bases, offset)).clone()
        });
        let Ok(entry) = parsed else { continue };
        let mid_frame = matches!(
            entry.instructions(&frames, &bases).next(),
            Ok(Some(
                CallFrameInstruction::DefCfa { .. }
                    | CallFrameInstruction::DefCfaOffset { .. }
                    | CallFrameInstruction::DefCfaExpression { .. }
            ))
        );
        // A signal trampoline's entry begins a byte early, to cover a return address less one.
        let start = entry.initial_address().saturating_add(u64::from(entry.is_signal_trampoline()));
        ranges.push(UnwindRange { range: start..entry.end_address().max(start), mid_frame });
    }
    ranges
}
