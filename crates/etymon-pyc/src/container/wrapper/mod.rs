//! Takes apart programs that decode another program and `exec` it.
//!
//! Nothing is run. The source is read, and the few calls that are known to have no side effects
//! (`zlib.decompress`, slicing, and so on) are worked out in Rust. A layer of bytecode is
//! decompiled, and then read in the same way.

mod calls;
mod codecs;
mod parse;
mod tokens;
mod trace;
mod value;

use memchr::memmem;

use super::{Allowance, Refusal, foreign};
use crate::{Code, Version};
use trace::Tracer;

pub enum Program {
    Source(Vec<u8>),
    /// A marshalled code object.
    Bytecode(Vec<u8>),
}

/// A program found inside a wrapper. Layers that do nothing but unwrap the next are left out.
pub struct Payload {
    pub program: Program,
    /// How many layers lay around it.
    pub layers: usize,
    /// The encodings that were undone so far, each once, outermost first.
    pub encodings: Vec<&'static str>,
    /// Why something that it runs could not be decoded.
    pub obstacle: Option<String>,
}

#[derive(Default)]
pub struct Unwrapped {
    pub payloads: Vec<Payload>,
    /// The outermost layer has other code too.
    pub does_more: bool,
    /// Why something that the outermost layer runs could not be decoded.
    pub obstacle: Option<String>,
}

/// What the text `data` decodes and runs. No payloads if it is no wrapper.
pub fn unwrap_source(data: &[u8], allowance: &Allowance) -> Result<Unwrapped, Refusal> {
    let has = |word: &[u8]| memmem::find(data, word).is_some();
    if !foreign::is_text(data) || !(has(b"exec") || has(b"eval") || has(b"getattr")) {
        return Ok(Unwrapped::default());
    }
    Tracer::new(allowance, None).unwrap(&String::from_utf8_lossy(data))
}

/// What the module `code` decodes and runs. No payloads if it is no wrapper.
pub fn unwrap_code(code: &Code, allowance: &Allowance) -> Result<Unwrapped, Refusal> {
    match source_if_wrapper(code) {
        Some(source) => Tracer::new(allowance, Some(code.version)).unwrap(&source),
        None => Ok(Unwrapped::default()),
    }
}

/// Nearly every module can be ruled out by its names, and need not be decompiled twice.
fn source_if_wrapper(code: &Code) -> Option<String> {
    fn mentions(code: &Code, wanted: fn(&str) -> bool) -> bool {
        code.names.iter().any(|name| wanted(name)) || code.children().any(|c| mentions(c, wanted))
    }
    let runs = |name: &str| matches!(name, "exec" | "eval");
    let decodes = |name: &str| {
        matches!(name, "marshal" | "decompress" | "base64" | "binascii" | "fromhex")
            || name.starts_with(['a', 'b', 'z']) && name.ends_with("decode")
    };
    let at_top = code.names.iter().copied().chain(code.constants.iter().filter_map(|c| c.as_str()));
    let may_wrap = at_top.into_iter().any(runs) || mentions(code, runs) && mentions(code, decodes);
    may_wrap.then(|| crate::decompile(code, &Default::default()).source)
}

/// The version and source of a layer of bytecode that may be a wrapper itself.
fn inner_source(data: &[u8], hint: Option<Version>) -> Option<(Version, String)> {
    let code = super::read_bytecode(data, hint).ok()?.code;
    Some((code.version, source_if_wrapper(&code)?))
}
