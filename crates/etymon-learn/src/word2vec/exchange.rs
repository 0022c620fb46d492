//! The text and binary formats of the original word2vec program, which other tools read.
//! Both start with a line `WORDS DIMENSIONS`. Each word then has a space and its numbers.

use std::io::Write;

use etymon_core::limits::words::DIMENSIONS;
use rayon::prelude::*;

use super::Vectors;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Rows are gathered as they come, so that a header's promise reserves no memory.
#[derive(Default)]
struct Rows {
    words: Vec<String>,
    numbers: Vec<f32>,
}

pub fn read(bytes: &[u8]) -> Result<Vectors, String> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let (count, dimensions, body) = read_header(bytes)
        .ok_or("is not a file of word vectors: its first line is not `WORDS DIMENSIONS`")?;
    if count == 0 || !(1..=DIMENSIONS).contains(&dimensions) {
        return Err(format!("must hold at least one word, with 1 to {DIMENSIONS} dimensions"));
    }
    // Nothing in a file says which of the two formats it has.
    let is_text = || !body.contains(&0) && str::from_utf8(body).is_ok();
    let Rows { words, numbers } = match read_text(body, dimensions) {
        Err(_) if !is_text() => read_binary(body, dimensions)?,
        text => text?,
    };
    if words.len() != count {
        return Err(format!("promises {count} words, but holds {}", words.len()));
    }
    Vectors::new(words, dimensions, numbers)
}

fn read_header(bytes: &[u8]) -> Option<(usize, usize, &[u8])> {
    let (line, body) = split_at_byte(bytes, b'\n')?;
    let (count, dimensions) = str::from_utf8(line).ok()?.trim().split_once(' ')?;
    Some((count.parse().ok()?, dimensions.trim().parse().ok()?, body))
}

fn split_at_byte(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let place = bytes.iter().position(|&byte| byte == separator)?;
    Some((&bytes[..place], &bytes[place + 1..]))
}

fn read_text(body: &[u8], dimensions: usize) -> Result<Rows, String> {
    let mut rows = Rows::default();
    for (line, number) in body.split(|&byte| byte == b'\n').zip(2u64..) {
        let line = String::from_utf8_lossy(line);
        let mut fields = line.split_ascii_whitespace();
        let Some(word) = fields.next() else { continue };
        let start = rows.numbers.len();
        for field in fields {
            let unreadable = |_| format!("line {number}: `{field:.40}` is not a number");
            rows.numbers.push(field.parse().map_err(unreadable)?);
        }
        let found = rows.numbers.len() - start;
        if found != dimensions {
            return Err(format!("line {number}: has {found} numbers, and not {dimensions}"));
        }
        rows.words.push(word.to_owned());
    }
    Ok(rows)
}

fn read_binary(mut body: &[u8], dimensions: usize) -> Result<Rows, String> {
    let mut rows = Rows::default();
    // Some writers end a row with a line break, and some do not.
    while let row @ [_, ..] = body.trim_ascii_start() {
        let parts = split_at_byte(row, b' ')
            .and_then(|(word, rest)| Some((word, rest.split_at_checked(4 * dimensions)?)));
        let (word, (numbers, rest)) =
            parts.ok_or_else(|| format!("is cut short in word {}", rows.words.len() + 1))?;
        rows.words.push(String::from_utf8_lossy(word).into_owned());
        rows.numbers.extend(numbers.as_chunks().0.iter().copied().map(f32::from_le_bytes));
        body = rest;
    }
    Ok(rows)
}

impl Vectors {
    pub fn write_text(&self) -> Vec<u8> {
        self.write_rows(|row, vector| {
            vector.iter().for_each(|number| write!(row, " {number}").expect("a vector has room"));
        })
    }

    pub fn write_binary(&self) -> Vec<u8> {
        self.write_rows(|row, vector| {
            row.push(b' ');
            row.extend(vector.iter().flat_map(|number| number.to_le_bytes()));
        })
    }

    fn write_rows(&self, write_numbers: fn(&mut Vec<u8>, &[f32])) -> Vec<u8> {
        let header = format!("{} {}\n", self.words().len(), self.dimensions());
        let rows = self.words().par_iter().enumerate().fold(Vec::new, |mut rows, (place, word)| {
            rows.extend(word.as_bytes());
            write_numbers(&mut rows, self.vector(place));
            rows.push(b'\n');
            rows
        });
        rayon::iter::once(header.into_bytes()).chain(rows).collect::<Vec<_>>().concat()
    }
}
