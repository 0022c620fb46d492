//! Trains word2vec on a file of sentences, a part at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use encoding_rs::UTF_8;
use etymon_core::limits::words::WORD_BYTES;
use etymon_core::progress::Progress;
use etymon_core::text::with_line_feeds;
use etymon_core::{About, Error, Result, files};
use etymon_learn::word2vec::{self, Corpus, Settings};

use super::Trained;
use crate::tokens::read_text;

/// About how much a thread reads at a time. A longer line is split between two words.
const PART_BYTES: usize = 32 << 10;

struct SentenceFile<'a> {
    path: &'a Path,
    parts: Vec<Range<u64>>,
}

impl<'a> SentenceFile<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let reader = BufReader::with_capacity(8 * PART_BYTES, files::open(path, u64::MAX)?);
        Ok(Self { path, parts: find_parts(reader).about(path)? })
    }
}

/// Line endings and a byte order mark count for nothing, so that they change no result.
fn find_parts(mut reader: impl BufRead) -> io::Result<Vec<Range<u64>>> {
    let mark = "\u{feff}".as_bytes();
    let mut start = if reader.fill_buf()?.starts_with(mark) { mark.len() as u64 } else { 0 };
    reader.consume(start as usize);
    let (mut parts, mut end, mut size, mut line) = (Vec::new(), start, 0, Vec::new());
    while reader.by_ref().take(PART_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        let longest = line.len() + WORD_BYTES;
        while line.len() < longest
            && line.last().is_some_and(|byte| !byte.is_ascii_whitespace())
            && reader.by_ref().take(1).read_to_end(&mut line)? > 0
        {}
        if line.contains(&0) {
            return Err(io::Error::other(
                "is not UTF-8 text with a sentence a line; `etymon corpus tokens` writes that",
            ));
        }
        end += line.len() as u64;
        size += line.trim_ascii_end().len();
        if size >= PART_BYTES / 2 {
            parts.push(start..end);
            (start, size) = (end, 0);
        } else if size == 0 {
            start = end;
        }
        line.clear();
    }
    parts.extend((size > 0).then_some(start..end));
    Ok(parts)
}

impl Corpus for SentenceFile<'_> {
    fn name(&self) -> &Path {
        self.path
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn read(&self, part: usize) -> Result<String> {
        let Range { start, end } = self.parts[part];
        let mut bytes = vec![0; (end - start) as usize];
        let mut file = File::open(self.path).about(self.path)?;
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.read_exact(&mut bytes))
            .about(self.path)?;
        Ok(with_line_feeds(UTF_8.decode_without_bom_handling(&bytes).0))
    }
}

/// The name of `output` decides its format: `.bin` for word2vec's binary one, `.safetensors` for
/// etymon's own, whose card ends with the text of `credits`, and word2vec's text for any other.
pub fn word2vec(
    corpus: &Path,
    output: &Path,
    credits: Option<&Path>,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Trained> {
    let started = Instant::now();
    settings.check()?;
    let credits = credits.map(read_text).transpose()?.unwrap_or_default();
    check_output(corpus, output)?;
    let (mut vectors, corpus_words) =
        word2vec::train(&SentenceFile::open(corpus)?, settings, progress)?;
    vectors.card = format!(
        "word2vec: {} words in {} dimensions, from a corpus of {corpus_words}.\n\n{settings:?}\n\n{credits}",
        vectors.words().len(),
        vectors.dimensions(),
    );
    let bytes = match output.extension().and_then(|extension| extension.to_str()) {
        Some("safetensors") => vectors.write(),
        Some("bin") => vectors.write_binary(),
        _ => vectors.write_text(),
    };
    files::write_atomically(output, &bytes)?;
    let words_read = corpus_words as f64 * f64::from(settings.epochs);
    let figures = [
        ("words", vectors.words().len() as f64),
        ("corpus_words", corpus_words as f64),
        ("words_per_second", (words_read / started.elapsed().as_secs_f64()).round()),
    ];
    Ok(Trained { figures: figures.into(), ..Trained::new(vec![output.to_owned()], vectors.card) })
}

/// Fails early on what would otherwise fail, or do harm, after a long run.
fn check_output(corpus: &Path, output: &Path) -> Result<()> {
    if output.is_dir() {
        return Err(Error::new(output, "is a folder, not a file"));
    }
    if output.canonicalize().ok() == Some(corpus.canonicalize().about(corpus)?) {
        return Err(Error::new(output, "is the corpus itself"));
    }
    let folder = output.parent().unwrap_or(output);
    std::fs::create_dir_all(folder).about(folder)
}
