//! Groups of functions or programs that do the same thing.

mod map;

use std::cmp::Reverse;
use std::path::PathBuf;

use etymon_core::limits::clones::CLUSTERS;
use etymon_core::{Error, Result};
use etymon_index::Packed;
use etymon_learn::clusters::k_means;
use serde::Serialize;

use crate::embed::{Inputs, Location, ModelChoice, Piece, SourceModel};
use crate::plot::Projection;
use crate::sources::{Skipped, Source};

/// `docs/clones.md` has what was measured at this and at other thresholds.
pub const DEFAULT_THRESHOLD: f32 = 0.85;
/// Shorter functions are alike without being copies.
pub const DEFAULT_MIN_TOKENS: usize = 50;

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    /// Every member of a group has at least this cosine with its first.
    Threshold(f32),
    /// k-means puts everything into this many groups.
    Clusters(usize),
}

pub struct Options {
    pub model: ModelChoice,
    pub grouping: Grouping,
    pub min_tokens: usize,
    pub seed: u64,
    /// Where to draw the map, and how.
    pub plot: Option<(PathBuf, Projection)>,
}

#[derive(Debug, Serialize)]
pub struct Clones {
    pub schema: &'static str,
    pub model: String,
    #[serde(flatten)]
    pub grouping: Grouping,
    /// Functions, files or records.
    pub compared: usize,
    /// How many more had fewer than `min_tokens`.
    pub too_short: usize,
    pub min_tokens: usize,
    pub skipped: Skipped,
    /// First the one with the most tokens in its copies.
    pub groups: Vec<Group>,
}

#[derive(Debug, Serialize)]
pub struct Group {
    /// The most typical first.
    pub members: Vec<Member>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Member {
    #[serde(flatten)]
    pub location: Location,
    pub tokens: usize,
    /// The cosine with the group's first member, or with a cluster's centre.
    pub similarity: f32,
}

/// What was read. The lists are in step.
#[derive(Default)]
struct Compared {
    members: Vec<Member>,
    /// The file or record that each is from, by number, and its nodes there.
    extents: Vec<(usize, std::ops::Range<usize>)>,
    vectors: Vec<Packed>,
    too_short: usize,
}

/// Places among what was compared, with their similarities.
type Found = Vec<(usize, f32)>;

/// `outcome` is told of each file and record whether it could be read.
pub fn clones(
    inputs: &Inputs,
    options: &Options,
    mut outcome: impl FnMut(Result<()>),
) -> Result<Clones> {
    let model = options.model.load_for_source(inputs)?;
    let mut sources = inputs.sources();
    let mut all = Compared::default();
    let read = |source| Compared::of(&source, inputs, &model, options.min_tokens);
    for (number, result) in sources.in_parallel(read).enumerate() {
        outcome(result.map(|more| all.append(number, more)));
    }

    let mut groups = match options.grouping {
        Grouping::Threshold(threshold) => all.near_groups(threshold),
        Grouping::Clusters(k) => all.clusters(k, options.seed)?,
    };
    let copied =
        |group: &Found| group[1..].iter().map(|it| all.members[it.0].tokens).sum::<usize>();
    groups.iter_mut().for_each(|group| group.sort_by(|a, b| b.1.total_cmp(&a.1)));
    groups.sort_by_cached_key(|group| (Reverse(copied(group)), group[0].0));
    if let Some((path, projection)) = &options.plot {
        map::draw(&all, &groups, *projection).write(path)?;
    }

    let member = |&(place, similarity): &(usize, f32)| Member {
        similarity: (similarity * 1e3).round() / 1e3,
        ..all.members[place].clone()
    };
    let group = |found: &Found| Group { members: found.iter().map(member).collect() };
    Ok(Clones {
        schema: "etymon.clones/1",
        model: model.id,
        grouping: options.grouping,
        compared: all.members.len(),
        too_short: all.too_short,
        min_tokens: options.min_tokens,
        skipped: sources.skipped,
        groups: groups.iter().map(group).collect(),
    })
}

impl Compared {
    fn of(
        source: &Source,
        inputs: &Inputs,
        model: &SourceModel,
        min_tokens: usize,
    ) -> Result<Self> {
        let tree = source.parse()?;
        let mut this = Self::default();
        let mut long_enough = Vec::new();
        for piece in Piece::all_of(source, &tree, inputs.unit) {
            let tokens = piece.span().tokens().count();
            if tokens < min_tokens.max(1) {
                this.too_short += 1;
                continue;
            }
            let mut nodes = piece.span().nodes().map(|node| node.index());
            let first = nodes.next().unwrap_or(0);
            this.extents.push((0, first..nodes.next_back().unwrap_or(first) + 1));
            this.members.push(Member { location: piece.location(source), tokens, similarity: 1.0 });
            long_enough.push(piece);
        }
        this.vectors.extend(model.embed(&long_enough).map(|vector| Packed::of(&vector)));
        Ok(this)
    }

    fn append(&mut self, source: usize, more: Self) {
        self.members.extend(more.members);
        self.extents.extend(more.extents.into_iter().map(|(_, nodes)| (source, nodes)));
        self.vectors.extend(more.vectors);
        self.too_short += more.too_short;
    }

    fn near_groups(&self, threshold: f32) -> Vec<Found> {
        let without_nested = |group: Vec<usize>| {
            let centre = &self.vectors[group[0]];
            let kept = self.apart(group).into_iter();
            Vec::from_iter(kept.map(|place| (place, centre.cosine(&self.vectors[place]))))
        };
        let groups = etymon_index::groups(&self.vectors, threshold).into_iter().map(without_nested);
        groups.filter(|group| group.len() > 1).collect()
    }

    /// Of functions that lie one in another, and are alike only for that, the first in `group`.
    fn apart(&self, group: Vec<usize>) -> Vec<usize> {
        let mut ranked: Vec<(usize, usize)> = group.into_iter().zip(0..).collect();
        ranked.sort_unstable();
        ranked.dedup_by(|inner, outer| {
            let [(source, nodes), (outer_source, outer_nodes)] =
                [inner.0, outer.0].map(|it| &self.extents[it]);
            let is_nested = source == outer_source && outer_nodes.contains(&nodes.start);
            if is_nested && inner.1 < outer.1 {
                *outer = *inner;
            }
            is_nested
        });
        ranked.sort_unstable_by_key(|&(_, rank)| rank);
        ranked.into_iter().map(|(place, _)| place).collect()
    }

    fn clusters(&self, k: usize, seed: u64) -> Result<Vec<Found>> {
        let count = self.vectors.len();
        if !(1..=count.min(CLUSTERS)).contains(&k) {
            let cause = format!(
                "must be from 1 to {CLUSTERS}, and no more than the {count} things to compare"
            );
            return Err(Error::new("--clusters", cause));
        }
        let rows: Vec<f32> = self.vectors.iter().flat_map(Packed::unit_vector).collect();
        let mut groups = vec![Found::new(); k];
        for (place, (cluster, cosine)) in
            k_means(&rows, rows.len() / count, k, seed).into_iter().enumerate()
        {
            groups[cluster].push((place, cosine));
        }
        groups.retain(|group| !group.is_empty());
        Ok(groups)
    }
}
