//! Reads the addresses and names that an analyst exported from a disassembler.

use std::collections::BTreeMap;
use std::path::Path;

use etymon_core::limits::binary::{SIDE_FILE_BYTES, SYMBOL_BYTES};
use etymon_core::progress::Progress;
use etymon_core::{About, Error, Result, files};

use crate::Address;

const ADDRESS_HEADINGS: [&str; 7] =
    ["address", "addr", "location", "start", "start address", "offset", "ea"];
const NAME_HEADINGS: [&str; 5] = ["name", "function name", "function", "symbol", "label"];
/// How disassemblers begin the names that they make up from an address.
const PLACEHOLDERS: [&str; 6] = ["FUN_", "thunk_FUN_", "sub_", "fcn.", "loc_", "LAB_"];

type Row = (usize, Vec<String>);

pub fn read(path: &Path, progress: &dyn Progress) -> Result<BTreeMap<u64, String>> {
    let bytes = files::read(path, SIDE_FILE_BYTES)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return Err(Error::new(path, "is not UTF-8 text; save it as UTF-8"));
    }
    let (names, skipped) = parse(&text).about(path)?;
    if let Some(first) = skipped.first() {
        let note = format!(
            "skipped {} lines without an address and a name, the first being line {first}",
            skipped.len()
        );
        progress.note(&format!("warning: {}", Error::new(path, note)));
    }
    Ok(names)
}

/// The names, and the numbers of the lines that gave none.
fn parse(text: &str) -> Result<(BTreeMap<u64, String>, Vec<usize>), String> {
    // Whichever way of splitting the lines reads the most of them is the file's.
    let readings = [Some(b'\t'), Some(b','), Some(b';'), None]
        .map(|separator| entries(&rows(text, separator)));
    let best = readings
        .into_iter()
        .rev()
        .max_by_key(|reading| reading.iter().filter(|(_, entry)| entry.is_some()).count());
    let mut names = BTreeMap::new();
    let mut skipped = Vec::new();
    for (line, entry) in best.unwrap_or_default() {
        match entry {
            Some((_, name)) if is_placeholder(&name) => {}
            Some((address, name)) => drop(names.entry(address).or_insert(name)),
            None => skipped.push(line),
        }
    }
    if names.is_empty() {
        return Err("gives no names; each line needs a hexadecimal address and a name, as in `0x401200 parse_header`".into());
    }
    Ok((names, skipped))
}

/// Without a separator, lines are split at spaces.
fn rows(text: &str, separator: Option<u8>) -> Vec<Row> {
    let lines = text
        .lines()
        .flat_map(|line| line.split('\r'))
        .zip(1..)
        .filter(|(line, _)| !line.trim_start().starts_with('#'));
    let mut reader = csv_core::ReaderBuilder::new().delimiter(separator.unwrap_or(b' ')).build();
    let mut cells = |line: &str| match separator {
        Some(_) => cells(&mut reader, line),
        None => line.split_whitespace().map(str::to_owned).collect(),
    };
    let rows = lines.map(|(line, number)| (number, cells(line)));
    rows.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty())).collect()
}

fn cells(reader: &mut csv_core::Reader, line: &str) -> Vec<String> {
    reader.reset();
    let (mut output, mut ends) = (vec![0; line.len()], vec![0; line.len() + 1]);
    let (_, _, _, finished) = reader.read_record(line.as_bytes(), &mut output, &mut ends);
    let (_, _, _, last) = reader.read_record(&[], &mut [0], &mut ends[finished..]);
    let bounds = std::iter::once(&0).chain(&ends).zip(&ends[..finished + last]);
    bounds
        .map(|(&start, &end)| String::from_utf8_lossy(&output[start..end]).trim().to_owned())
        .collect()
}

/// For each row after any headings, its address and name if it has both.
fn entries(rows: &[Row]) -> Vec<(usize, Option<(u64, String)>)> {
    let column = |cells: &[String], headings: &[&str]| {
        headings
            .iter()
            .find_map(|heading| cells.iter().position(|cell| cell.eq_ignore_ascii_case(heading)))
    };
    let headed = rows.iter().take(20).enumerate().find_map(|(place, (_, cells))| {
        Some((place + 1, column(cells, &ADDRESS_HEADINGS)?, column(cells, &NAME_HEADINGS)?))
    });
    let read = |(first, address, name): (usize, usize, usize)| -> Vec<_> {
        let entry = |cells: &[String]| {
            // `nm` prints a letter for the kind of symbol between the two, and data has no place here.
            let name = match &cells[..] {
                [_, kind, name] if headed.is_none() && address == 0 && kind.len() == 1 => {
                    if "TtWwi".contains(kind) { name } else { PLACEHOLDERS[0] }
                }
                _ => cells.get(name)?,
            };
            let Address(address) = cells.get(address)?.parse().ok()?;
            (1..=SYMBOL_BYTES).contains(&name.len()).then(|| (address, name.to_owned()))
        };
        rows[first..].iter().map(|(line, cells)| (*line, entry(cells))).collect()
    };
    let layouts = headed.map_or(vec![(0, 1, 0), (0, 0, 1)], |layout| vec![layout]);
    // A name such as `add` is a hexadecimal number too, but one without `0x` or a digit.
    let plausible = |&(first, address, _): &(usize, usize, usize)| {
        let cells = rows[first..].iter().filter_map(|(_, cells)| cells.get(address));
        cells
            .filter(|cell| {
                cell.parse::<Address>().is_ok() && cell.contains(|c: char| c.is_ascii_digit())
            })
            .count()
    };
    layouts.into_iter().max_by_key(plausible).map(read).unwrap_or_default()
}

fn is_placeholder(name: &str) -> bool {
    let is_address = |rest: &str| {
        rest.is_empty()
            || (rest.len() >= 3
                && rest.bytes().all(|digit| digit.is_ascii_hexdigit())
                && rest.contains(|c: char| c.is_ascii_digit()))
    };
    PLACEHOLDERS.iter().any(|prefix| name.strip_prefix(prefix).is_some_and(is_address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_layout_gives_the_same_names() {
        let expected =
            BTreeMap::from([(0x1130, "add".to_owned()), (0x11a0, "parse_header".to_owned())]);
        for text in [
            "0x1130 add\n0x11a0 parse_header\n0x1200 sub_1200\n",
            "# mine\r\n\r\n1130,add\r\n,\r\n11A0,\"parse_header\"\r\n",
            "add 0x1130 f\nparse_header 0x11a0 f\n",
            "0000000000001130 T add\n0000000000004010 B counter\n00000000000011a0 t parse_header\n",
            "\"Name\",\"Location\",\"Function Signature\"\n\"add\",\"00001130\",\"int add(int, int)\"\n\"parse_header\",\"000011a0\",\"\"\n\"FUN_00001200\",\"00001200\",\"\"\n",
            "Function name\tSegment\tStart\tLength\nadd\t.text\t0000000000001130\t10\nparse_header\t.text\t00000000000011A0\t20\n",
            "My names\n\nNAME;ADDRESS\nadd;0X1130\nparse_header; 0x11a0 \n",
        ] {
            assert_eq!(parse(text), Ok((expected.clone(), Vec::new())), "{text}");
        }
    }

    #[test]
    fn lines_without_a_name_are_reported() {
        assert_eq!(parse("0x10 f\nwhat is this\n0x20\n").unwrap().1, [2, 3]);
        assert!(parse("just some words\n").unwrap_err().contains("hexadecimal address"));
    }
}
