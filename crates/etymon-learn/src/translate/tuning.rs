//! Which parameters a run trains: all of them, or low-rank adapters beside frozen ones.

use burn::prelude::*;
use serde::{Deserialize, Serialize};

use super::limits;
use super::network::PROJECTION;
use super::parameters::{Parameter, Plan, Role, Slot, Values};
use crate::optimiser::Group;

/// Biases of distances are logits, and have far to move.
const DISTANCES_RATE: f64 = 3.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    #[default]
    Full,
    Lora,
    /// LoRA, with a higher learning rate for the B matrices.
    #[serde(rename = "lora+")]
    LoraPlus,
}

impl std::fmt::Display for Method {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tuning {
    pub method: Method,
    pub rank: usize,
    /// An adapter's product is multiplied by this over the rank.
    pub alpha: f32,
    /// With LoRA+, how many times as fast the B matrices learn.
    pub ratio: f64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { method: Method::Full, rank: 8, alpha: 8.0, ratio: 16.0 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece {
    Whole,
    A,
    B,
}

/// A matrix that is trained, and the parameter of the network that it stands for or adapts.
#[derive(Debug, Clone)]
pub struct Part {
    pub parameter: Parameter,
    pub slot: Slot,
    pub piece: Piece,
}

impl Tuning {
    pub fn is_low_rank(&self) -> bool {
        self.method != Method::Full
    }

    pub fn check(&self) -> Result<(), String> {
        let is_positive = |number: f64| number.is_finite() && number > 0.0;
        if (1..=limits::WIDTH).contains(&self.rank)
            && is_positive(self.alpha.into())
            && is_positive(self.ratio)
        {
            return Ok(());
        }
        Err(format!("`rank` must be 1 to {}, and `alpha` and `ratio` over 0", limits::WIDTH))
    }

    /// Embeddings and the projection are always trained whole, since they may be new.
    pub(super) fn replaces(&self, parameter: &Parameter) -> bool {
        !self.is_low_rank()
            || matches!(parameter.role, Role::Tokens)
            || parameter.name.starts_with(PROJECTION)
    }

    pub(super) fn parts(&self, plan: &Plan) -> Vec<Part> {
        let mut parts = Vec::new();
        for (slot, parameter) in plan.0.iter().enumerate() {
            let Parameter { name, shape: [from, to], role } = parameter;
            let mut add = |piece, name, shape, role| {
                parts.push(Part { parameter: Parameter { name, shape, role }, slot, piece });
            };
            if self.replaces(parameter) {
                add(Piece::Whole, name.clone(), [*from, *to], role.clone());
            } else if matches!(role, Role::Hidden(_)) {
                add(Piece::A, format!("{name}.a"), [*from, self.rank], Role::Hidden(0.6));
                add(Piece::B, format!("{name}.b"), [self.rank, *to], Role::Constant(0.0));
            }
        }
        parts
    }

    pub(super) fn group(&self, part: &Part) -> Group {
        let is_hidden =
            part.piece == Piece::Whole && matches!(part.parameter.role, Role::Hidden(_));
        let rate = match (part.piece, &part.parameter.role) {
            (Piece::B, _) if self.method == Method::LoraPlus => self.ratio,
            (_, Role::Distances(_)) => DISTANCES_RATE,
            _ => 1.0,
        };
        Group { is_hidden, rate }
    }

    /// `values`, with a tensor for each of `parts`.
    pub(super) fn applied<B: Backend>(
        &self,
        mut values: Values<B>,
        parts: &[Part],
        tensors: Vec<Tensor<B, 2>>,
    ) -> Values<B> {
        for (place, (part, tensor)) in parts.iter().zip(&tensors).enumerate() {
            match part.piece {
                Piece::Whole => values.tensors[part.slot] = tensor.clone(),
                Piece::A => {}
                Piece::B => {
                    let scaled = tensor.clone() * (self.alpha / self.rank as f32);
                    values.adapters[part.slot] = Some([tensors[place - 1].clone(), scaled]);
                }
            }
        }
        values
    }
}
