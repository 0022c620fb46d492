//! A network's parameters are one list of named matrices, and its layers hold places in that list.
//! So files, pretrained weights and adapters need to know nothing of layers.

use burn::prelude::*;
use fastrand::Rng;

use crate::layers::{matrix, random};
use crate::precision::product;

/// A place in the list.
pub type Slot = usize;

/// What a parameter is for, and how it starts.
#[derive(Debug, Clone)]
pub enum Role {
    /// A matrix that scales the deviation of its input by this much.
    Hidden(f32),
    /// A row for each token.
    Tokens,
    /// A row for each position.
    Positions,
    /// A row of biases for each head, with the distance that each column begins at.
    Distances(Vec<f32>),
    Constant(f32),
}

#[derive(Debug, Clone)]
pub struct Parameter {
    pub name: String,
    pub shape: [usize; 2],
    pub role: Role,
}

#[derive(Debug, Clone, Default)]
pub struct Plan(pub Vec<Parameter>);

impl Plan {
    pub fn add(&mut self, name: String, shape: [usize; 2], role: Role) -> Slot {
        self.0.push(Parameter { name, shape, role });
        self.0.len() - 1
    }

    pub fn numbers(&self) -> usize {
        self.0.iter().fold(0, |sum, it| sum.saturating_add(it.shape[0] * it.shape[1]))
    }
}

impl Parameter {
    pub fn drawn<B: Backend>(&self, rng: &mut Rng) -> Tensor<B, 2> {
        let [height, width] = self.shape;
        let mut spread = |deviation: f32| random(self.shape, deviation * 3f32.sqrt(), rng).val();
        match &self.role {
            Role::Hidden(gain) => spread(gain / (height as f32).sqrt()),
            Role::Tokens => spread(0.4),
            Role::Positions => spread(0.1),
            Role::Constant(value) => Tensor::full(self.shape, *value, &Default::default()),
            Role::Distances(distances) => {
                let sides = if distances.iter().any(|&distance| distance > 0.0) { 2 } else { 1 };
                let biases = (0..height).flat_map(|head| {
                    let (favourite, slope) = outlook(head / sides, height.div_ceil(sides));
                    let favourite = [-favourite, favourite][head % sides];
                    distances.iter().map(move |at| -((at - favourite).abs() * slope).min(8.0))
                });
                matrix(biases.collect(), width)
            }
        }
    }
}

/// How far away one of the `heads` that look to one side starts out looking, and how sharply. The
/// first half each pick out a near neighbour, and the rest see ever farther.
fn outlook(head: usize, heads: usize) -> (f32, f32) {
    match head.checked_sub(heads / 2) {
        None => (head as f32 + 1.0, 2.0 / (head as f32 + 1.0)),
        Some(wide) => (1.0, 0.3 * 0.03f32.powf(wide as f32 / heads.div_ceil(2) as f32)),
    }
}

/// The values of a plan's parameters.
#[derive(Debug, Clone)]
pub struct Values<B: Backend> {
    pub tensors: Vec<Tensor<B, 2>>,
    /// Two thin matrices, whose product counts as added to the tensor in the same place.
    pub adapters: Vec<Option<[Tensor<B, 2>; 2]>>,
}

impl<B: Backend> Values<B> {
    pub fn new(tensors: Vec<Tensor<B, 2>>) -> Self {
        Self { adapters: vec![None; tensors.len()], tensors }
    }

    pub fn get(&self, slot: Slot) -> Tensor<B, 2> {
        self.tensors[slot].clone()
    }

    pub fn project(&self, slot: Slot, rows: Tensor<B, 2>) -> Tensor<B, 2> {
        let output = product(rows.clone(), self.get(slot));
        match self.adapters[slot].clone() {
            Some([down, up]) => output + product(product(rows, down), up),
            None => output,
        }
    }

    pub fn merged(self) -> Self {
        let merge = |(tensor, adapter): (Tensor<B, 2>, Option<[Tensor<B, 2>; 2]>)| match adapter {
            Some([down, up]) => down.matmul(up) + tensor,
            None => tensor,
        };
        Self::new(self.tensors.into_iter().zip(self.adapters).map(merge).collect())
    }
}
