//! Python bytecode as tokens: each opcode, and the name or constant that it uses.

use std::borrow::Cow;
use std::path::Path;

use etymon_core::limits::words::TEXT_BYTES;
use etymon_core::{About, Result, files};
use etymon_pyc::bytecode::{Instruction, Operand};
use etymon_pyc::container::read_bytecode;
use etymon_pyc::{Code, Constant};
use serde_json::json;

use super::Sentence;

/// One for each code object.
pub fn sentences(path: &Path) -> Result<Vec<Sentence>> {
    let bytes = files::read(path, TEXT_BYTES)?;
    let module = read_bytecode(&bytes, None).about(path)?.code;

    let (mut sentences, mut pending) = (Vec::new(), vec![&module]);
    while let Some(code) = pending.pop() {
        let name = code.qualname.unwrap_or(code.name);
        let origin = json!({"path": path.to_string_lossy(), "line": code.first_line, "name": name});
        let words = code.instructions().flat_map(|instruction| {
            let opcode = Cow::from(format!("{:?}", instruction.opcode));
            [opcode].into_iter().chain(operands(code, instruction).into_iter().flatten())
        });
        sentences.extend(Sentence::new(origin, words));
        pending.extend(Vec::from_iter(code.children()).into_iter().rev());
    }
    Ok(sentences)
}

fn operands<'a>(code: &Code<'a>, instruction: Instruction) -> [Option<Cow<'a, str>>; 2] {
    let named = |names: &[&'a str], index: u32| names.get(index as usize).copied().map(Cow::from);
    let argument = instruction.argument;
    let only = match instruction.operand {
        Operand::LocalPair => {
            return [argument >> 4, argument & 15].map(|index| named(&code.variables, index));
        }
        Operand::Local => named(&code.variables, argument),
        Operand::Name => named(&code.names, instruction.name_index(code.version).0),
        Operand::Cell => code.cell(argument).map(Cow::from),
        Operand::Constant => code.constants.get(argument as usize).map(constant),
        Operand::Number => Some(argument.to_string().into()),
        Operand::Unused | Operand::Absolute | Operand::Forward | Operand::Backward => None,
    };
    [only, None]
}

fn constant(constant: &Constant) -> Cow<'static, str> {
    Cow::from(match constant {
        Constant::Int(number) => return number.to_string().into(),
        Constant::None => "None",
        Constant::Bool(true) => "True",
        Constant::Bool(false) => "False",
        Constant::Long { .. } | Constant::Float(_) | Constant::Complex(..) => "<number>",
        Constant::Str(_) | Constant::Bytes(_) => "<string>",
        Constant::Code(_) => "<code>",
        _ => "<constant>",
    })
}
