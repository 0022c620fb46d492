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
/// The letters by which `nm` marks code.
const CODE_KINDS: &str = "TtWwi";

/// The functions listed, each with its name unless that is only made up.
pub type Export = BTreeMap<u64, Option<String>>;

/// A line's number, and its cells.
type Row = (u64, Vec<String>);

enum Line {
    Function(u64, Option<String>),
    /// Data or an import, as `nm` lists them.
    Other,
    Unreadable(u64),
}

pub fn read(path: &Path, progress: &dyn Progress) -> Result<Export> {
    let text = files::read_utf8(path, SIDE_FILE_BYTES)?;
    let (export, skipped) = parse(&text).about(path)?;
    if let Some(first) = skipped.first() {
        let note = format!(
            "skipped {} lines without an address and a name, the first being line {first}",
            skipped.len()
        );
        progress.note(&format!("warning: {}", Error::new(path, note)));
    }
    Ok(export)
}

/// The functions, and the numbers of the lines that could not be read.
fn parse(text: &str) -> Result<(Export, Vec<u64>), &'static str> {
    let spaced = text
        .lines()
        .flat_map(|line| line.split('\r'))
        .zip(1..)
        .map(|(line, number)| (number, line.split_whitespace().map(str::to_owned).collect()));
    // Whichever way of splitting the lines reads the most of them is the file's.
    let splittings =
        [spaced.collect(), separated(text, b';'), separated(text, b','), separated(text, b'\t')];
    let functions =
        |lines: &Vec<Line>| lines.iter().filter(|line| matches!(line, Line::Function(..))).count();
    let (mut export, mut skipped) = (Export::new(), Vec::new());
    for line in splittings.into_iter().map(lines).max_by_key(functions).unwrap_or_default() {
        match line {
            Line::Function(address, name) => {
                let known = export.entry(address).or_default();
                *known = known.take().or(name);
            }
            Line::Other => {}
            Line::Unreadable(number) => skipped.push(number),
        }
    }
    if export.values().all(Option::is_none) {
        return Err(
            "gives no names; each line needs a hexadecimal address and a name, as in `0x401200 parse_header`",
        );
    }
    Ok((export, skipped))
}

fn separated(text: &str, separator: u8) -> Vec<Row> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let row = |record: csv::StringRecord| {
        (
            record.position().map_or(0, csv::Position::line),
            record.iter().map(str::to_owned).collect(),
        )
    };
    reader.into_records().map_while(Result::ok).map(row).collect()
}

fn lines(mut rows: Vec<Row>) -> Vec<Line> {
    rows.retain(|(_, cells)| {
        cells.iter().any(|cell| !cell.is_empty()) && !cells[0].starts_with('#')
    });
    let column = |cells: &[String], headings: &[&str]| {
        headings
            .iter()
            .find_map(|heading| cells.iter().position(|cell| cell.eq_ignore_ascii_case(heading)))
    };
    let headings = rows.windows(2).take(20).enumerate().find_map(|(place, pair)| {
        // Split at spaces, a heading of two words would shift the columns.
        let cells = Some(&pair[0].1).filter(|cells| cells.len() <= pair[1].1.len())?;
        Some((place, column(cells, &ADDRESS_HEADINGS)?, column(cells, &NAME_HEADINGS)?))
    });
    let read = |(number, cells): &Row| {
        let line = match headings {
            Some((_, address, name)) => cells
                .get(address)
                .zip(cells.get(name))
                .and_then(|(address, name)| function(address, name)),
            None => without_headings(cells),
        };
        line.unwrap_or(Line::Unreadable(*number))
    };
    rows[headings.map_or(0, |(place, ..)| place + 1)..].iter().map(read).collect()
}

/// A name such as `add` is hexadecimal too, but has no digit.
fn is_number(cell: &str) -> bool {
    cell.parse::<Address>().is_ok() && cell.contains(|c: char| c.is_ascii_digit())
}

fn without_headings(cells: &[String]) -> Option<Line> {
    let is_kind = |cell: &str| cell.len() == 1 && !is_number(cell);
    // Sizes may stand between an address and its name.
    let numbers = cells
        .iter()
        .take_while(|cell| cell.starts_with(|c: char| c.is_ascii_digit()) && is_number(cell))
        .count();
    match (&cells[..numbers], &cells[numbers..]) {
        ([address, ..], [kind, name @ ..]) if is_kind(kind) && !name.is_empty() => {
            if CODE_KINDS.contains(kind) {
                function(address, &name.join(" "))
            } else {
                Some(Line::Other)
            }
        }
        ([address, ..], [name, ..]) => function(address, name),
        ([], [kind, name]) if is_kind(kind) && !is_number(name) => Some(Line::Other),
        ([], [name, address, ..]) if is_number(address) => function(address, name),
        ([], [address, name, ..]) if is_number(address) => function(address, name),
        _ => None,
    }
}

fn function(address: &str, name: &str) -> Option<Line> {
    let Address(address) = address.parse().ok()?;
    let is_name = (1..=SYMBOL_BYTES).contains(&name.len())
        && !name.contains(char::is_control)
        && name.parse::<u64>().is_err();
    let is_made_up = PLACEHOLDERS.iter().any(|prefix| {
        name.strip_prefix(prefix).is_some_and(|rest| rest.len() >= 3 && is_number(rest))
    });
    is_name.then(|| Line::Function(address, (!is_made_up).then(|| name.to_owned())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<(u64, String)> {
        parse(text)
            .unwrap()
            .0
            .into_iter()
            .filter_map(|(address, name)| Some((address, name?)))
            .collect()
    }

    #[test]
    fn every_layout_gives_the_same_names() {
        for text in [
            "0x1130 add\n0x11a0 parse_header\n0x1200 sub_1200\n",
            "# mine\r\n\r\n1130,add\r\n,\r\n11A0,\"parse_header\"\r\n",
            "add 0x1130 f\nparse_header 0x11a0 f\n",
            "0000000000001130 T add\n0000000000004010 B counter\n   U puts\n00000000000011a0 0000000000000022 t parse_header\n",
            "0x1130 1 34 add\n0x11a0 12 410 parse_header\n",
            "Start  Function name  Segment\n0x1130  add  .text\n0x11a0  parse_header  .text\n",
            "Name,Location,Comment\nadd,00001130,\"one,\n0x10,two\"\nparse_header,000011a0,\nFUN_00001200,00001200,\n",
            "Function name\tSegment\tStart\nadd\t.text\t0000000000001130\nparse_header\t.text\t00000000000011A0\n",
            "My names\n\nNAME;ADDRESS\nadd;0X1130\nparse_header; 0x11a0 \n",
        ] {
            assert_eq!(
                names(text),
                [(0x1130, "add".to_owned()), (0x11a0, "parse_header".to_owned())],
                "{text}"
            );
        }
        assert_eq!(
            names("0000000000001130 T add(int, int)\n"),
            [(0x1130, "add(int, int)".to_owned())]
        );
    }

    #[test]
    fn what_is_no_name_is_reported() {
        assert_eq!(parse("0x10 f\nwhat is this\n0x20\n0x30 a\0b\n").unwrap().1, [2, 3, 4]);
        for text in ["just some words\n", "Location,Size\n00001130,40\n"] {
            assert!(parse(text).unwrap_err().contains("hexadecimal address"), "{text}");
        }
    }
}
