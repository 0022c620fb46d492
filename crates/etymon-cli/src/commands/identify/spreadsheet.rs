//! A CSV row for each function.

use std::io::{self, Write};

use etymon::identify::{Identification, Likeness, Origin};
use etymon::text::printable;

const COLUMNS: [&str; 13] = [
    "path",
    "address",
    "size",
    "name",
    "origin",
    "library",
    "confidence",
    "match",
    "modified",
    "member",
    "section",
    "demangled",
    "other_names",
];

/// Spreadsheets run a cell that starts like a formula, unless a quote comes first. In many
/// countries they start a cell at a semicolon too.
fn cell(text: Option<&str>) -> String {
    let quoted = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    printable(text.unwrap_or_default()).split(';').map(quoted).collect::<Vec<_>>().join(";")
}

pub fn write(out: &mut impl Write, result: &Identification, with_heading: bool) -> io::Result<()> {
    // Written to memory first, since the CSV library hides the kind of an error such as a closed pipe.
    let mut rows = csv::Writer::from_writer(Vec::new());
    if with_heading {
        rows.write_record(COLUMNS)?;
    }
    for function in &result.functions {
        let row: [String; COLUMNS.len()] = [
            cell(Some(&result.file.path)),
            function.place.address.to_string(),
            function.size.to_string(),
            cell(function.name.as_deref()),
            cell(function.origin.map(Origin::as_str)),
            cell(function.library.as_deref()),
            function.confidence.map(|confidence| confidence.to_string()).unwrap_or_default(),
            cell(function.likeness.map(Likeness::as_str)),
            function.modified.to_string(),
            cell(function.place.member.as_deref()),
            cell(function.place.section.as_deref()),
            cell(function.demangled.as_deref()),
            cell(Some(&function.other_names.join(" "))),
        ];
        rows.write_record(row)?;
    }
    out.write_all(&rows.into_inner().map_err(|error| error.into_error())?)
}
