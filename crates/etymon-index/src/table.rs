//! The functions of many files in flat arrays, which a search reads in place.
//!
//! A search reads every signature, but only a few of the finer vectors.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use etymon_core::container::{Array, Format};
use serde::{Deserialize, Serialize};

use crate::Signature;

const TABLE: Format = Format { kind: "search table", version: 1 };

/// A direction, with a byte a dimension.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Vector(pub(crate) [i8; Signature::BITS]);

/// Where a function lies in the space.
#[derive(Clone, Copy)]
pub struct Point {
    pub signature: Signature,
    pub vector: Vector,
}

impl Point {
    pub fn of(vector: &[f32]) -> Self {
        let scale = 127.0 / vector.iter().fold(f32::MIN_POSITIVE, |most, x| most.max(x.abs()));
        let round = |place: usize| (vector[place] * scale + 0.5f32.copysign(vector[place])) as i8;
        Self { signature: Signature::of(vector), vector: Vector(std::array::from_fn(round)) }
    }
}

impl Vector {
    #[inline(always)]
    pub(crate) fn dot(&self, other: &Self) -> f32 {
        let products = self.0.iter().zip(&other.0).map(|(&a, &b)| i32::from(a) * i32::from(b));
        products.sum::<i32>() as f32
    }

    /// Never zero.
    #[inline(always)]
    pub(crate) fn length(&self) -> f32 {
        self.dot(self).max(1.0).sqrt()
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Row {
    /// For source, its line.
    pub address: u64,
    pub hash: u64,
    pub size: u32,
    /// Where its labels end. `Draft::push` sets it.
    pub labels_end: u32,
}

/// One file, or one tree of source.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Member {
    pub sha256: String,
    pub path: String,
    /// What made its vectors.
    pub encoder: String,
    pub is_source: bool,
    /// `Draft::begin` sets it.
    pub rows: Range<usize>,
}

#[derive(Default)]
pub struct Table<'a> {
    pub members: Vec<Member>,
    pub rows: Cow<'a, [Row]>,
    pub(crate) signatures: Cow<'a, [Signature]>,
    pub(crate) vectors: Cow<'a, [Vector]>,
    /// For each row, some texts with a zero after each.
    labels: Cow<'a, [u8]>,
}

/// A table that is being made.
pub type Draft = Table<'static>;

impl Draft {
    /// The rows that follow are this member's.
    pub fn begin(&mut self, member: Member) {
        self.members.push(Member { rows: self.rows.len()..self.rows.len(), ..member });
    }

    pub fn push<'l>(
        &mut self,
        row: Row,
        point: &Point,
        labels: impl IntoIterator<Item = &'l [u8]>,
    ) {
        for label in labels {
            self.labels.to_mut().extend(label.iter().filter(|&&byte| byte != 0).chain(&[0]));
        }
        self.rows.to_mut().push(Row { labels_end: self.labels.len() as u32, ..row });
        self.signatures.to_mut().push(point.signature);
        self.vectors.to_mut().push(point.vector);
        self.members.last_mut().into_iter().for_each(|member| member.rows.end += 1);
    }

    /// Takes in a member of another table.
    pub fn copy(&mut self, table: &Table, member: &Member) {
        self.begin(member.clone());
        for row in member.rows.clone() {
            self.push(table.rows[row], &table.point(row), table.labels(row));
        }
    }
}

impl<'a> Table<'a> {
    pub fn write(&self) -> Vec<u8> {
        let members = serde_json::to_vec(&self.members).expect("members are plain data");
        let arrays = [
            Array::of("members", &members),
            Array::of("rows", &self.rows),
            Array::of("signatures", &self.signatures),
            Array::of("vectors", &self.vectors),
            Array::of("labels", &self.labels),
        ];
        TABLE.write(&(), &arrays)
    }

    /// With `check`, every byte is read to see that none has changed.
    pub fn read(bytes: &'a [u8], check: bool) -> Result<Self, String> {
        let file = if check { TABLE.read(bytes) } else { TABLE.read_trusted(bytes) }?;
        let table = Self {
            members: serde_json::from_slice(&file.array("members")?)
                .map_err(|it| it.to_string())?,
            rows: file.array("rows")?,
            signatures: file.array("signatures")?,
            vectors: file.array("vectors")?,
            labels: file.array("labels")?,
        };
        let count = table.rows.len();
        let fits = [table.signatures.len(), table.vectors.len()] == [count; 2]
            && table.members.iter().all(|member| table.rows.get(member.rows.clone()).is_some());
        if fits { Ok(table) } else { Err("its parts do not fit together".into()) }
    }

    pub fn point(&self, row: usize) -> Point {
        Point { signature: self.signatures[row], vector: self.vectors[row] }
    }

    pub fn labels(&self, row: usize) -> impl Iterator<Item = &[u8]> {
        let start = row.checked_sub(1).map_or(0, |before| self.rows[before].labels_end);
        let labels = self.labels.get(start as usize..self.rows[row].labels_end as usize);
        let labels = labels.and_then(|labels| labels.strip_suffix(&[0]));
        labels.into_iter().flat_map(|labels| labels.split(|&byte| byte == 0))
    }
}
