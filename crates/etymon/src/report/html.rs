//! The page around the data.
//!
//! No text of an input is ever part of the markup: all data is Base64, and the page's policy lets
//! nothing run or load but its own script and style.

use std::io::{self, Write};

use data_encoding::BASE64;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Report, json};

const STYLE: &str = concat!(
    include_str!("page/theme.css"),
    include_str!("page/layout.css"),
    include_str!("page/rows.css"),
    include_str!("page/uploads.css"),
);

/// The files share one scope. Only the last runs anything.
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("page/elements.js"),
    include_str!("page/data.js"),
    include_str!("page/rows.js"),
    include_str!("page/table.js"),
    include_str!("page/code.js"),
    include_str!("page/disassembly.js"),
    include_str!("page/map.js"),
    include_str!("page/identify.js"),
    include_str!("page/diff.js"),
    include_str!("page/decompile.js"),
    include_str!("page/answers.js"),
    include_str!("page/scan.js"),
    include_str!("page/clones.js"),
    include_str!("page/uploads.js"),
    include_str!("page/main.js"),
);

/// What a page must know of the server that it talks to.
#[derive(Serialize)]
pub struct Server {
    /// The report's number there. The first page has none.
    pub report: Option<usize>,
    /// The most bytes that one upload may have.
    pub upload_limit: usize,
}

/// As the page's `DecompressionStream` reads it.
pub(super) fn pack(text: &str) -> String {
    // A low level, since there is much to pack and the user waits for it.
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(3));
    let packed = encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish());
    BASE64.encode(&packed.expect("memory can be written"))
}

fn write_data(out: &mut dyn Write, id: &str, packed: &str) -> io::Result<()> {
    writeln!(out, "<script type=\"text/plain\" id=\"{id}\">{packed}</script>")
}

impl Report {
    /// Without a `server`, the page can reach nothing at all.
    pub fn write_html(&self, out: &mut dyn Write, server: Option<Server>) -> io::Result<()> {
        let [script, style] = [SCRIPT, STYLE].map(|text| BASE64.encode(&Sha256::digest(text)));
        let connections = if server.is_some() { "self" } else { "none" };
        writeln!(
            out,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; \
             script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:; \
             connect-src '{connections}'; base-uri 'none'; form-action 'none'; \
             require-trusted-types-for 'script'; trusted-types 'none'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>etymon</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>{STYLE}</style>\n\
             <body>\n<noscript>This report needs JavaScript. It uses no network.</noscript>"
        )?;
        let contents =
            serde_json::json!({"parts": self.parts, "errors": self.errors, "server": server});
        write_data(out, "contents", &pack(&json(&contents)))?;
        for (number, part) in self.parts.iter().enumerate() {
            write_data(out, &format!("part-{number}"), &pack(&part.document))?;
        }
        // The script comes before the details, so that the page shows while they are being read.
        writeln!(out, "<script>{SCRIPT}</script>")?;
        for (number, part) in self.parts.iter().enumerate() {
            for (chunk, packed) in part.chunks.iter().enumerate() {
                write_data(out, &format!("part-{number}-{chunk}"), packed)?;
            }
        }
        writeln!(out, "</body>\n</html>")
    }
}
