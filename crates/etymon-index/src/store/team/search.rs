//! Has the server find the rows that are near a query, through its HNSW index of signatures.
//!
//! Only those rows are sent. They are then ranked by the same code as an embedded index's.

use std::collections::{BTreeMap, BTreeSet};

use etymon_core::Result;
use pgvector::{Bit, HalfVector};
use postgres::Row as Answer;
use postgres::types::ToSql;
use rayon::prelude::*;

use super::Team;
use super::descriptions::{Listed, bits, halves};
use crate::store::Store;
use crate::{Draft, Member, Point, Row, Signature, Vector, Wanted};

/// This many more than are asked for are chosen by their signatures, and ranked by their vectors.
const SPARE: usize = 400;
/// How many forms of a shared function are looked for. One that has more is looked for again.
const FORMS: [usize; 2] = [64, 4000];
const QUERIES_AT_A_TIME: usize = 32;
const ROWS_AT_A_TIME: usize = 10_000;

/// A description, and the number of one of its functions.
type Key = (i64, i32);
/// The key of a point, and its distance from a query.
type Near = (Vec<u8>, f64);

pub struct Served {
    team: Team,
    /// By description.
    members: BTreeMap<i64, Member>,
    /// Those that made the members.
    encoders: Vec<String>,
}

fn key(row: &Answer) -> Key {
    (row.get(0), row.get(1))
}

impl Served {
    pub(super) fn new(team: Team, current: Vec<Listed>) -> Self {
        let encoders = BTreeSet::from_iter(current.iter().map(|it| it.member.encoder.clone()));
        let members = current.into_iter().filter_map(|it| Some((it.id?, it.member))).collect();
        Self { team, members, encoders: encoders.into_iter().collect() }
    }

    /// The hash of each member, and how many functions it has.
    pub fn sizes(&self) -> impl Iterator<Item = (&str, usize)> {
        self.members.values().map(|member| (&*member.sha256, member.rows.len()))
    }

    pub fn given_names(&self, sha256: &str) -> Result<BTreeMap<u64, String>> {
        Ok(self.team.find(sha256)?.map(|entry| entry.given_names).unwrap_or_default())
    }

    /// The rows that are wanted, under their members.
    pub fn shortlist(&self, wanted: &Wanted) -> Result<Draft> {
        let mut keys = match *wanted {
            Wanted::Nearest { points, count } => {
                let found = points.par_chunks(QUERIES_AT_A_TIME).map(|it| self.nearest(it, count));
                found.collect::<Result<Vec<_>>>()?.concat()
            }
            Wanted::Shared { signatures, sizes, similarity, count } => {
                self.shared(signatures, sizes, Signature::distance_at(similarity), count)?
            }
            Wanted::All => (self.members.iter())
                .flat_map(|(&id, member)| member.rows.clone().map(move |row| (id, row as i32)))
                .collect(),
        };
        // One that was added since the members were listed is left for the next search.
        keys.retain(|(id, _)| self.members.contains_key(id));
        keys.sort_unstable();
        keys.dedup();
        self.rows(&keys)
    }

    /// `breadth` is how many neighbours `statement` takes from the index for each query.
    fn ask(
        &self,
        breadth: usize,
        statement: &str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<Vec<Answer>> {
        // Just after a load the planner has no statistics, and would read whole tables.
        let settings = format!(
            "SET LOCAL enable_seqscan = off;
            SET LOCAL hnsw.iterative_scan = relaxed_order;
            SET LOCAL hnsw.max_scan_tuples = 200000;
            SET LOCAL hnsw.scan_mem_multiplier = 16;
            SET LOCAL hnsw.ef_search = {}",
            breadth.clamp(1, 1000)
        );
        self.team
            .session
            .read(|sql| sql.batch_execute(&settings).and_then(|()| sql.query(statement, values)))
    }

    fn nearest(&self, points: &[Point], count: usize) -> Result<Vec<Key>> {
        let breadth = 2 * count + SPARE;
        let statement = format!(
            "SELECT best.* FROM unnest($1::bit(512)[], $2::halfvec[]) query (signature, vector),
            LATERAL (
                SELECT description, number FROM (
                    SELECT * FROM (
                        SELECT key, vector <=> query.vector AS distance FROM (
                            SELECT * FROM points ORDER BY signature <~> query.signature LIMIT {breadth}
                        ) by_signature ORDER BY distance OFFSET 0
                    ) by_vector
                    WHERE EXISTS (
                        SELECT FROM functions JOIN descriptions ON id = description
                        WHERE point = key AND encoder = ANY ($3) OFFSET 0
                    )
                    ORDER BY distance LIMIT {count}
                ) near
                JOIN functions ON point = key
                JOIN descriptions ON id = description AND encoder = ANY ($3)
                JOIN entries ON sha256 = entry
                ORDER BY distance, path, sha256, number LIMIT {count}
            ) best"
        );
        let signatures = Vec::from_iter(points.iter().map(|it| bits(&it.signature)));
        let vectors = Vec::from_iter(points.iter().map(|it| halves(&it.vector)));
        let found = self.ask(breadth, &statement, &[&signatures, &vectors, &self.encoders])?;
        Ok(found.iter().map(key).collect())
    }

    /// For each of `queries`, up to `forms` points within `furthest`.
    fn within(&self, queries: &[Signature], furthest: u32, forms: usize) -> Result<Vec<Vec<Near>>> {
        let statement = format!(
            "SELECT place, key, distance FROM unnest($1::bit(512)[]) WITH ORDINALITY query (signature, place),
            LATERAL (
                SELECT key, signature <~> query.signature AS distance FROM points
                ORDER BY distance LIMIT {forms}
            ) near WHERE distance <= {furthest}"
        );
        let mut found = vec![Vec::new(); queries.len()];
        for row in self.ask(forms, &statement, &[&Vec::from_iter(queries.iter().map(bits))])? {
            found[row.get::<_, i64>(0) as usize - 1].push((row.get(1), row.get(2)));
        }
        Ok(found)
    }

    fn shared(
        &self,
        queries: &[Signature],
        sizes: &[u64],
        furthest: u32,
        count: usize,
    ) -> Result<Vec<Key>> {
        let near = |queries: &[Signature]| {
            let mut found = self.within(queries, furthest, FORMS[0])?;
            for (query, found) in queries.iter().zip(&mut found).filter(|it| it.1.len() == FORMS[0])
            {
                *found = self.within(&[*query], furthest, FORMS[1])?.remove(0);
            }
            Ok(found)
        };
        let near = queries.par_chunks(QUERIES_AT_A_TIME).map(near).collect::<Result<Vec<_>>>()?;
        let (mut places, mut weights, mut keys, mut distances) = (vec![], vec![], vec![], vec![]);
        for (place, found) in near.into_iter().flatten().enumerate() {
            for (key, distance) in found {
                places.push(place as i64);
                weights.push(sizes[place] as i64);
                keys.push(key);
                distances.push(distance);
            }
        }
        let statement = format!(
            "WITH best AS (
                SELECT DISTINCT ON (description, place) description, number, weight, entry
                FROM unnest($1::int8[], $2::int8[], $3::bytea[], $4::float8[]) near (place, weight, key, distance),
                LATERAL (SELECT description, number FROM functions WHERE point = key OFFSET 0) copies
                JOIN descriptions ON id = description AND encoder = ANY ($5)
                ORDER BY description, place, distance, number
            )
            SELECT description, number FROM best WHERE description = ANY (ARRAY(
                SELECT description FROM best JOIN entries ON sha256 = entry
                GROUP BY description, sha256 ORDER BY sum(weight) DESC, path, sha256 LIMIT {count}
            ))"
        );
        let found =
            self.ask(0, &statement, &[&places, &weights, &keys, &distances, &self.encoders])?;
        Ok(found.iter().map(key).collect())
    }

    /// `keys` are sorted.
    fn rows(&self, keys: &[Key]) -> Result<Draft> {
        let statement = "SELECT description, address, hash, size, labels, signature, vector
            FROM unnest($1::int8[], $2::int4[]) wanted (description, number)
            JOIN functions USING (description, number) JOIN points ON key = point
            ORDER BY description, number";
        let (mut draft, mut last) = (Draft::default(), None);
        for keys in keys.chunks(ROWS_AT_A_TIME) {
            let (ids, numbers): (Vec<i64>, Vec<i32>) = keys.iter().copied().unzip();
            for found in self.ask(0, statement, &[&ids, &numbers])? {
                let id: i64 = found.get(0);
                if last.replace(id) != Some(id) {
                    draft.begin(self.members[&id].clone());
                }
                let [address, hash, size] = [1, 2, 3].map(|it| found.get::<_, i64>(it) as u64);
                let (signature, vector): (Bit, HalfVector) = (found.get(5), found.get(6));
                let point = Point {
                    signature: bytemuck::pod_read_unaligned(signature.as_bytes()),
                    vector: Vector(std::array::from_fn(|it| vector.as_slice()[it].to_f32() as i8)),
                };
                let row = Row { address, hash, size: size as u32, labels_end: 0 };
                draft.push(row, &point, found.get::<_, &[u8]>(4).split(|&byte| byte == 0));
            }
        }
        Ok(draft)
    }
}
