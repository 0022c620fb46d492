//! Turns rows into Parquet's columns, a group of rows at a time.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, FloatType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::ColumnPath;

/// Values that are held before they are written: 16 MiB of vectors.
const GROUP_VALUES: usize = 4 << 20;
const GROUP_ROWS: usize = 64 << 10;

pub type Output<'a> = Box<dyn Write + Send + 'a>;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Integer,
    Number,
    Flag,
    Texts,
    Vector,
}

pub enum Cell<'a> {
    Text(Option<&'a str>),
    Integer(Option<i64>),
    Number(Option<f32>),
    Flag(Option<bool>),
    Texts(&'a [String]),
    Vector(&'a [f32]),
}

/// Of the four lists of values, only the one for its kind is used.
#[derive(Default)]
struct Column {
    texts: Vec<ByteArray>,
    integers: Vec<i64>,
    numbers: Vec<f32>,
    flags: Vec<bool>,
    /// Parquet's definition levels: 1 for a value, and 0 for a null or an empty list.
    present: Vec<i16>,
    /// Its repetition levels, in a column of lists: 0 where a row begins, and otherwise 1.
    continued: Vec<i16>,
}

pub struct Writer<'a, const N: usize> {
    file: SerializedFileWriter<Output<'a>>,
    kinds: [Kind; N],
    columns: [Column; N],
    rows: usize,
    held_rows: usize,
}

impl<'a, const N: usize> Writer<'a, N> {
    /// `version` tells readers what the columns mean.
    pub fn new(out: Output<'a>, version: &str, columns: [(&str, Kind); N]) -> io::Result<Self> {
        let fields = columns.map(|(name, kind)| kind.field(name)).concat();
        let schema = parse_message_type(&format!("message etymon {{ {fields} }}"))?;
        let metadata = KeyValue::new("etymon.schema".into(), version.to_owned());
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(vec![metadata]));
        for (name, _) in columns.into_iter().filter(|&(_, kind)| kind == Kind::Vector) {
            // Nothing in a vector repeats, and nobody filters by its range.
            let path = ColumnPath::new([name, "list", "element"].map(String::from).into());
            properties = properties
                .set_column_dictionary_enabled(path.clone(), false)
                .set_column_compression(path.clone(), Compression::UNCOMPRESSED)
                .set_column_statistics_enabled(path, EnabledStatistics::None);
        }
        let file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()));
        Ok(Self {
            file: file.map_err(plain)?,
            kinds: columns.map(|(_, kind)| kind),
            columns: columns.map(|_| Column::default()),
            rows: 0,
            held_rows: 0,
        })
    }

    pub fn push(&mut self, row: [Cell; N]) -> io::Result<()> {
        self.columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
        self.held_rows += 1;
        let is_full = |column: &Column| column.present.len() >= GROUP_VALUES;
        if self.held_rows == GROUP_ROWS || self.columns.iter().any(is_full) {
            self.write_group().map_err(plain)?;
        }
        Ok(())
    }

    /// Gives the number of rows.
    pub fn finish(mut self) -> io::Result<usize> {
        if self.held_rows > 0 {
            self.write_group().map_err(plain)?;
        }
        self.file.finish().map_err(plain)?;
        Ok(self.rows)
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        self.rows += std::mem::take(&mut self.held_rows);
        let mut group = self.file.next_row_group()?;
        for (column, kind) in self.columns.iter_mut().zip(self.kinds) {
            let out = group.next_column()?.expect("the schema has a field for each column");
            let column = std::mem::take(column);
            match kind {
                Kind::Text | Kind::Texts => column.write::<ByteArrayType>(&column.texts, out),
                Kind::Integer => column.write::<Int64Type>(&column.integers, out),
                Kind::Number | Kind::Vector => column.write::<FloatType>(&column.numbers, out),
                Kind::Flag => column.write::<BoolType>(&column.flags, out),
            }?;
        }
        group.close().map(drop)
    }
}

impl Kind {
    fn field(self, name: &str) -> String {
        let list = |element| {
            format!(
                "required group {name} (LIST) {{ repeated group list {{ required {element}; }} }}"
            )
        };
        match self {
            Self::Text => format!("optional binary {name} (STRING);"),
            Self::Integer => format!("optional int64 {name};"),
            Self::Number => format!("optional float {name};"),
            Self::Flag => format!("optional boolean {name};"),
            Self::Texts => list("binary element (STRING)"),
            Self::Vector => list("float element"),
        }
    }
}

impl Column {
    fn push(&mut self, cell: Cell) {
        fn optional<T>(values: &mut Vec<T>, present: &mut Vec<i16>, value: Option<T>) {
            present.push(value.is_some().into());
            values.extend(value);
        }
        let present = &mut self.present;
        match cell {
            Cell::Text(text) => optional(&mut self.texts, present, text.map(ByteArray::from)),
            Cell::Integer(integer) => optional(&mut self.integers, present, integer),
            Cell::Number(number) => optional(&mut self.numbers, present, number),
            Cell::Flag(flag) => optional(&mut self.flags, present, flag),
            Cell::Texts(texts) => {
                self.texts.extend(texts.iter().map(|text| ByteArray::from(text.as_str())));
                self.add_list(texts.len());
            }
            Cell::Vector(vector) => {
                self.numbers.extend_from_slice(vector);
                self.add_list(vector.len());
            }
        }
    }

    fn add_list(&mut self, length: usize) {
        let end = self.present.len() + length.max(1);
        self.present.resize(end, (length > 0).into());
        self.continued.push(0);
        self.continued.resize(end, 1);
    }

    fn write<T: DataType>(
        &self,
        values: &[T::T],
        mut out: SerializedColumnWriter,
    ) -> Result<(), ParquetError> {
        let continued = Some(&self.continued[..]).filter(|levels| !levels.is_empty());
        out.typed::<T>().write_batch(values, Some(&self.present), continued)?;
        out.close()
    }
}

/// The library's own conversion hides the kind of an error such as a closed pipe.
fn plain(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |it| *it),
        other => other.into(),
    }
}
