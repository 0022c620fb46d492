//! All that a search covers: tables that are at hand, and servers that send only what is near.

use std::collections::BTreeMap;

use etymon_core::{About, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::store::Served;
use crate::{Draft, Point, Searched, Signature, Table};

#[derive(Default)]
pub struct Shelf {
    pub(crate) tables: Vec<Box<dyn AsRef<[u8]> + Send + Sync>>,
    /// Of the members of `tables` that are to be searched.
    pub(crate) hashes: FxHashSet<String>,
    pub(crate) servers: Vec<Served>,
}

/// Which rows a server is to send.
pub enum Wanted<'a> {
    /// The `count` that are most like each point.
    Nearest {
        points: &'a [Point],
        count: usize,
    },
    /// Those that are at least this similar to some functions, from the `count` members that have
    /// the most of those functions by size.
    Shared {
        signatures: &'a [Signature],
        sizes: &'a [u64],
        similarity: f32,
        count: usize,
    },
    All,
}

impl Shelf {
    /// Adds rows that stay in memory.
    pub fn add(&mut self, rows: Draft) {
        self.hashes.extend(rows.members.iter().map(|member| member.sha256.clone()));
        self.tables.push(Box::new(rows.write()));
    }

    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty() && self.servers.iter().all(|it| it.sizes().next().is_none())
    }

    /// Calls `work` with the members that are at hand.
    pub fn with_members<T>(&self, work: impl FnOnce(&Searched) -> Result<T>) -> Result<T> {
        let tables = self.tables.iter().map(|bytes| Table::read((**bytes).as_ref(), false));
        let tables: Vec<Table> = tables.collect::<Result<_, _>>().about("a search table")?;
        let mut searched = Searched(Vec::new()).and(&tables);
        searched.0.retain(|(_, member)| self.hashes.contains(&member.sha256));
        work(&searched)
    }

    /// A table from each server, to search beside the members that are at hand.
    pub fn shortlists(&self, wanted: &Wanted) -> Result<Vec<Draft>> {
        self.servers.iter().map(|server| server.shortlist(wanted)).collect()
    }

    /// How many files and how many functions there are in all.
    pub fn extent(&self, at_hand: &Searched) -> (usize, usize) {
        let served = self.servers.iter().flat_map(Served::sizes);
        let served: FxHashMap<_, _> = served.filter(|(it, _)| !self.hashes.contains(*it)).collect();
        (at_hand.0.len() + served.len(), at_hand.functions() + served.values().sum::<usize>())
    }

    /// The names that analysts gave to the functions of a file that a server has.
    pub fn given_names(&self, sha256: &str) -> Result<BTreeMap<u64, String>> {
        let names = self.servers.iter().map(|server| server.given_names(sha256));
        Ok(names.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}
