//! The built-in functions and methods, free of side effects, that wrappers call between decoders.

use etymon_core::limits::python_input::{MEMBER_BYTES, WRAPPER_LAYERS};

use super::tokens::latin1;
use super::value::Value::{self, *};

pub fn function(name: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (name, arguments) {
        ("__import__" | "importlib.import_module", [Text(module), ..]) => Value::named(module),
        ("getattr", [Named(owner), Text(name)]) => Value::named(&format!("{owner}.{name}")),
        ("globals" | "locals" | "vars", []) => Unknown,
        ("marshal.loads", [Bytes(data), ..]) => Marshalled(data.clone()),
        ("compile", [source, _, ..]) => Compiled(source.data()?.into()),
        ("bytes" | "bytearray" | "memoryview", [data @ Bytes(_)]) => data.clone(),
        ("bytes" | "bytearray", [Sequence(items)]) => {
            Bytes(items.iter().map(|item| u8::try_from(number(item)?).ok()).collect::<Option<_>>()?)
        }
        ("bytes" | "bytearray" | "codecs.encode", [text @ Text(_), rest @ ..]) => {
            method(text, "encode", rest)?
        }
        ("str", [text @ Text(_)]) | ("list" | "tuple", [text @ Sequence(_)]) => text.clone(),
        ("str", [data, rest @ ..]) if !rest.is_empty() => method(data, "decode", rest)?,
        ("codecs.decode", [data, rest @ ..]) => method(data, "decode", rest)?,
        ("reversed", [items]) => items.sliced([None, None, Some(-1)])?,
        ("chr", [point]) => {
            Text(char::from_u32(number(point)?.try_into().ok()?)?.to_string().into())
        }
        ("map", [Named(name), Sequence(items)]) if &**name == "chr" => {
            Sequence(items.chunks(1).map(|item| function(name, item)).collect::<Option<_>>()?)
        }
        ("range", [Number(count)]) if *count <= WRAPPER_LAYERS as i64 => {
            Sequence((0..*count).map(Number).collect())
        }
        _ => return None,
    })
}

pub fn method(owner: &Value, name: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (owner, name, encoding(arguments).as_str(), arguments) {
        (Text(text), "decode" | "encode", "rot13", _) => {
            Text(text.chars().map(rot13).collect::<String>().into())
        }
        (Bytes(bytes), "decode", "utf8" | "ascii", _) => Text(str::from_utf8(bytes).ok()?.into()),
        (Bytes(bytes), "decode", "latin1" | "iso88591", _) => {
            Text(bytes.iter().copied().map(char::from).collect::<String>().into())
        }
        (Text(text), "encode", "utf8" | "ascii", _) => Bytes(text.as_bytes().into()),
        (Text(text), "encode", "latin1" | "iso88591", _) => Bytes(latin1(text)?.into()),
        (Text(text), "strip", _, []) => Text(text.trim().into()),
        (Bytes(bytes), "strip", _, []) => Bytes(bytes.trim_ascii().into()),
        (Text(separator), "join", _, [text @ Text(_)]) if separator.is_empty() => text.clone(),
        (_, "join", _, [Sequence(parts)]) => Value::joined(parts, owner.data()?)?,
        (_, "replace", _, [old, new]) => {
            let (data, old, new) =
                (owner.data()?, old.data().filter(|old| !old.is_empty())?, new.data()?);
            let mut replaced = Vec::new();
            let mut from = 0;
            for at in memchr::memmem::find_iter(data, old) {
                replaced.extend([&data[from..at], new].into_iter().flatten());
                from = Some(at + old.len()).filter(|_| replaced.len() <= MEMBER_BYTES)?;
            }
            replaced.extend(&data[from..]);
            match owner {
                Text(_) => Text(String::from_utf8(replaced).ok()?.into()),
                _ => Bytes(replaced.into()),
            }
        }
        _ => return None,
    })
}

/// The first argument as the name of an encoding, in lower case and without punctuation.
pub fn encoding(arguments: &[Value]) -> String {
    match arguments.first() {
        Some(Text(name)) => name
            .chars()
            .take(32)
            .filter(char::is_ascii_alphanumeric)
            .collect::<String>()
            .to_lowercase(),
        Some(_) => String::new(),
        None => "utf8".into(),
    }
}

fn number(value: &Value) -> Option<i64> {
    if let Number(number) = value { Some(*number) } else { None }
}

fn rot13(letter: char) -> char {
    match letter.to_ascii_lowercase() {
        'a'..='m' => (letter as u8 + 13).into(),
        'n'..='z' => (letter as u8 - 13).into(),
        _ => letter,
    }
}
