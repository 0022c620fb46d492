//! NumPy's `.npy` format, for a matrix of floating-point numbers.

use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use etymon_core::{About, Error, Result, files};

use super::Embedding;

const MAGIC: &[u8] = b"\x93NUMPY";
/// Room for any shape, so that the header can be written last.
const HEADER_BYTES: usize = 128;

/// Writes rows as they come. The file appears only when it is whole.
pub struct Writer {
    path: PathBuf,
    file: BufWriter<files::Unfinished>,
    rows: usize,
    /// The model and the length of the vectors so far.
    columns: Option<(String, usize)>,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self> {
        let mut file = BufWriter::new(files::begin(path)?);
        file.write_all(&[0; HEADER_BYTES]).about(path)?;
        Ok(Self { path: path.to_owned(), file, rows: 0, columns: None })
    }

    pub fn push(&mut self, Embedding { model, vector, .. }: &Embedding) -> Result<()> {
        let (first, _) = self.columns.get_or_insert_with(|| (model.to_string(), vector.len()));
        if first != model {
            let cause = "cannot hold vectors of both binaries and source; embed them apart";
            return Err(Error::new(&self.path, cause));
        }
        self.rows += 1;
        let bytes: Vec<u8> = vector.iter().flat_map(|x| x.to_le_bytes()).collect();
        self.file.write_all(&bytes).about(&self.path)
    }

    pub fn finish(self) -> Result<()> {
        let Self { path, file, rows, columns } = self;
        let columns = columns.map_or(0, |(_, length)| length);
        let fields =
            format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {columns}), }}");
        let room = HEADER_BYTES - MAGIC.len() - 4;
        let padded = format!("{fields:width$}\n", width = room - 1);
        let header = [MAGIC, &[1, 0], &(room as u16).to_le_bytes(), padded.as_bytes()].concat();
        let mut file = file.into_inner().about(&path)?;
        file.rewind().and_then(|()| file.write_all(&header)).about(&path)?;
        files::finish(file, &path)
    }
}

pub(crate) fn is_npy(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// The rows of a matrix of `float32` or `float64`. An error is the cause alone.
pub(crate) fn read(bytes: &[u8]) -> Result<Vec<Vec<f32>>, &'static str> {
    let (header, data) = split(bytes).ok_or("its header is damaged")?;
    let shape = header.split(['(', ')']).nth(1).unwrap_or_default().split(',');
    let shape: Vec<usize> = shape.filter_map(|size| size.trim().parse().ok()).collect();
    let &[rows @ (1..), columns @ (1..)] = shape.as_slice() else {
        return Err("is not a matrix with a row for each record");
    };
    let numbers: Vec<f32> = match header {
        _ if header.contains("'<f4'") => {
            data.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)).collect()
        }
        _ if header.contains("'<f8'") => {
            data.as_chunks().0.iter().map(|&it| f64::from_le_bytes(it) as f32).collect()
        }
        _ => return Err("holds neither float32 nor float64; save it with `.astype('float32')`"),
    };
    if rows.checked_mul(columns) != Some(numbers.len()) {
        return Err("is not as long as its header says");
    }
    let is_by_columns = header.contains("'fortran_order': True");
    let (down, across) = if is_by_columns { (1, rows) } else { (columns, 1) };
    let row =
        |row: usize| (0..columns).map(|column| numbers[row * down + column * across]).collect();
    Ok((0..rows).map(row).collect())
}

fn split(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match *bytes.strip_prefix(MAGIC)? {
        [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(length as usize)?;
    Some((str::from_utf8(header).ok()?, data))
}
