//! The layers that all three architectures are made of. Sequences lie one after another in a
//! matrix with a row for each token, so nothing is padded.

use burn::prelude::*;

use super::parameters::{Plan, Role, Slot, Values};
use super::shape::{self, Activation, Stack};
use crate::kernels::{self, Heads, Kernels, Rotary};
use crate::sparse::Pattern;

type Rows<B> = Tensor<B, 2>;

#[derive(Debug, Clone)]
pub struct Linear {
    weight: Slot,
    bias: Option<Slot>,
}

fn bias(plan: &mut Plan, name: &str, width: usize, is_wanted: bool) -> Option<Slot> {
    is_wanted.then(|| plan.add(format!("{name}.bias"), [1, width], Role::Constant(0.0)))
}

fn biased<B: Backend>(values: &Values<B>, bias: Option<Slot>, rows: Rows<B>) -> Rows<B> {
    bias.into_iter().fold(rows, |rows, bias| rows + values.get(bias))
}

impl Linear {
    pub fn new(plan: &mut Plan, name: &str, shape: [usize; 2], gain: f32, has_bias: bool) -> Self {
        let weight = plan.add(format!("{name}.weight"), shape, Role::Hidden(gain));
        Self { weight, bias: bias(plan, name, shape[1], has_bias) }
    }

    pub fn forward<B: Backend>(&self, values: &Values<B>, rows: Rows<B>) -> Rows<B> {
        biased(values, self.bias, values.project(self.weight, rows))
    }
}

#[derive(Debug, Clone)]
struct Norm {
    kernel: kernels::Norm,
    scale: Slot,
    bias: Option<Slot>,
    comes_after: bool,
}

impl Norm {
    fn new(plan: &mut Plan, name: &str, stack: &Stack) -> Self {
        let is_centred = stack.norm == shape::Norm::Layer;
        Self {
            kernel: kernels::Norm { is_centred, epsilon: stack.epsilon.unwrap_or(1e-6) },
            scale: plan.add(format!("{name}.norm.weight"), [1, stack.width], Role::Constant(1.0)),
            bias: bias(plan, &format!("{name}.norm"), stack.width, is_centred && stack.biases),
            comes_after: stack.post_norm,
        }
    }

    fn forward<B: Kernels>(&self, values: &Values<B>, rows: Rows<B>) -> Rows<B> {
        biased(values, self.bias, B::run(self.kernel, [rows, values.get(self.scale)]))
    }

    /// Adds a layer's output to its input.
    fn around<B: Kernels>(
        &self,
        values: &Values<B>,
        rows: Rows<B>,
        layer: impl FnOnce(Rows<B>) -> Rows<B>,
    ) -> Rows<B> {
        if self.comes_after {
            self.forward(values, layer(rows.clone()) + rows)
        } else {
            layer(self.forward(values, rows.clone())) + rows
        }
    }
}

#[derive(Debug, Clone)]
pub struct Attention {
    norm: Norm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    distances: Option<Slot>,
    pub heads: Heads,
}

impl Attention {
    fn new(plan: &mut Plan, name: &str, stack: &Stack) -> Self {
        let (queries, keys, depth) = (stack.heads, stack.key_heads(), stack.depth());
        let scale = (depth as f32).sqrt().recip();
        let (scale, query_gain) = if stack.unscaled { (1.0, 0.7 * scale) } else { (scale, 0.7) };
        let mut linear = |part: &str, shape, gain| {
            Linear::new(plan, &format!("{name}.{part}"), shape, gain, stack.biases)
        };
        Self {
            query: linear("query", [stack.width, queries * depth], query_gain),
            key: linear("key", [stack.width, keys * depth], 0.7),
            value: linear("value", [stack.width, keys * depth], 1.0),
            output: linear("output", [queries * depth, stack.width], 0.25),
            norm: Norm::new(plan, name, stack),
            distances: None,
            heads: Heads { queries, keys, depth, scale, buckets: [0].into() },
        }
    }

    pub fn keys_and_values<B: Backend>(&self, values: &Values<B>, rows: &Rows<B>) -> [Rows<B>; 2] {
        [&self.key, &self.value].map(|layer| layer.forward(values, rows.clone()))
    }

    /// A row for each head, and a column for each bucket of distances.
    pub fn biases<B: Backend>(&self, values: &Values<B>) -> Rows<B> {
        let none = || Tensor::zeros([self.heads.queries, 1], &Default::default());
        self.distances.map_or_else(none, |slot| values.get(slot))
    }
}

#[derive(Debug, Clone)]
struct FeedForward {
    norm: Norm,
    gate: Option<Linear>,
    up: Linear,
    down: Linear,
    activation: Activation,
}

impl FeedForward {
    fn new(plan: &mut Plan, name: &str, stack: &Stack) -> Self {
        let mut linear = |part: &str, shape, gain| {
            Linear::new(plan, &format!("{name}.{part}"), shape, gain, stack.biases)
        };
        Self {
            gate: stack.gated.then(|| linear("gate", [stack.width, stack.inner], 0.8)),
            up: linear("up", [stack.width, stack.inner], 0.8),
            down: linear("down", [stack.inner, stack.width], 0.15),
            norm: Norm::new(plan, name, stack),
            activation: stack.activation,
        }
    }

    fn forward<B: Kernels>(&self, values: &Values<B>, rows: Rows<B>) -> Rows<B> {
        self.norm.around(values, rows, |rows| {
            let up = self.up.forward(values, rows.clone());
            let inner = match &self.gate {
                Some(gate) => B::run(self.activation, [gate.forward(values, rows)]) * up,
                None => B::run(self.activation, [up]),
            };
            self.down.forward(values, inner)
        })
    }
}

#[derive(Debug, Clone)]
pub struct Block {
    pub own: Attention,
    pub across: Option<Attention>,
    feed_forward: FeedForward,
}

/// What queries attend to: whole sequences in training, and a cache in decoding.
pub trait Context<B: Backend> {
    /// The place of each row in its sequence.
    fn positions(&self) -> Vec<usize>;
    /// `new` has the keys and values of the rows themselves.
    fn own(
        &mut self,
        layer: usize,
        attention: &Attention,
        queries: Rows<B>,
        new: [Rows<B>; 2],
    ) -> Rows<B>;
    fn across(&mut self, layer: usize, attention: &Attention, queries: Rows<B>) -> Rows<B>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Encoder,
    Decoder { attends_across: bool },
}

/// A stack of blocks.
#[derive(Debug, Clone)]
pub struct Tower {
    pub blocks: Vec<Block>,
    norm: Norm,
    positions: Option<Slot>,
    rotary: Option<f32>,
}

impl Tower {
    pub fn new(plan: &mut Plan, side: Side, stack: &Stack) -> Self {
        let name = if side == Side::Encoder { "encoder" } else { "decoder" };
        let mut blocks: Vec<Block> = Vec::new();
        for layer in 0..stack.layers {
            let mut own = Attention::new(plan, &format!("{name}.{layer}.own"), stack);
            if let Some(relative) = stack.relative {
                own.heads.buckets = relative.of_distances(side != Side::Encoder).collect();
                let shared = blocks.first().filter(|_| relative.shared);
                own.distances = shared.and_then(|first| first.own.distances).or_else(|| {
                    let role = Role::Distances(nearest(&own.heads.buckets, relative.buckets));
                    let name = format!("{name}.{layer}.own.distances");
                    Some(plan.add(name, [stack.heads, relative.buckets], role))
                });
            }
            let across = (side == Side::Decoder { attends_across: true })
                .then(|| Attention::new(plan, &format!("{name}.{layer}.across"), stack));
            let feed_forward = FeedForward::new(plan, &format!("{name}.{layer}.feed"), stack);
            blocks.push(Block { own, across, feed_forward });
        }
        let positions =
            |count| plan.add(format!("{name}.positions"), [count, stack.width], Role::Positions);
        let positions = stack.positions.map(positions);
        Self { blocks, positions, norm: Norm::new(plan, name, stack), rotary: stack.rotary }
    }

    pub fn forward<B: Kernels>(
        &self,
        values: &Values<B>,
        mut rows: Rows<B>,
        context: &mut dyn Context<B>,
    ) -> Rows<B> {
        let (positions, depth) = (context.positions(), self.blocks[0].own.heads.depth);
        let rotary = self.rotary.map(|base| Rotary::new(&positions, depth, base));
        let turned = |rows| rotary.iter().fold(rows, |rows, it| B::run(it.clone(), [rows]));
        if let Some(table) = self.positions {
            rows = rows + Pattern::picking(positions).times(values.get(table));
        }
        if self.norm.comes_after {
            rows = self.norm.forward(values, rows);
        }
        for (layer, Block { own, across, feed_forward }) in self.blocks.iter().enumerate() {
            rows = own.norm.around(values, rows, |rows| {
                let [keys, contents] = own.keys_and_values(values, &rows);
                let queries = turned(own.query.forward(values, rows));
                own.output
                    .forward(values, context.own(layer, own, queries, [turned(keys), contents]))
            });
            if let Some(across) = across {
                rows = across.norm.around(values, rows, |rows| {
                    let queries = across.query.forward(values, rows);
                    across.output.forward(values, context.across(layer, across, queries))
                });
            }
            rows = feed_forward.forward(values, rows);
        }
        if self.norm.comes_after { rows } else { self.norm.forward(values, rows) }
    }
}

/// The distance nearest to zero in each bucket.
fn nearest(buckets: &[usize], count: usize) -> Vec<f32> {
    let distance = |place: usize| place as isize - (buckets.len() / 2) as isize;
    let of = |bucket: usize| {
        let places = (0..buckets.len()).filter(|&place| buckets[place] == bucket);
        places.map(distance).min_by_key(|distance| distance.abs()).unwrap_or(0) as f32
    };
    (0..count).map(of).collect()
}
