//! The sizes and settings of a translator. One block serves T5, BERT and Llama.

use serde::{Deserialize, Serialize};

use super::limits;
pub use crate::kernels::Activation;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    /// The decoder attends across to the encoder's output, as in T5.
    EncoderDecoder,
    /// The input is the start of the decoder's sequence, as with Llama.
    DecoderOnly,
    /// The encoder's output, through a projection, is the start of the decoder's sequence.
    Prefix,
}

impl std::fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    pub architecture: Architecture,
    pub encoder: Option<Stack>,
    pub decoder: Stack,
    /// The logits have a table of their own, in place of the decoder's embeddings.
    #[serde(default)]
    pub untied: bool,
    /// The logits are multiplied by this.
    pub output_scale: f32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Norm {
    #[default]
    Rms,
    Layer,
}

/// A learned bias for each head and bucket of distances. Buckets widen with the distance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Relative {
    pub buckets: usize,
    pub farthest: usize,
    /// All layers use the first one's biases.
    #[serde(default)]
    pub shared: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stack {
    pub layers: usize,
    pub width: usize,
    pub heads: usize,
    /// Fewer heads for keys and values, each shared by a group.
    pub key_heads: Option<usize>,
    /// The width of a head, if the heads do not divide the stack's between them.
    pub depth: Option<usize>,
    /// The width inside a feed-forward layer.
    pub inner: usize,
    pub activation: Activation,
    /// The activation gates a second projection. With `silu`, that is SwiGLU.
    #[serde(default)]
    pub gated: bool,
    #[serde(default)]
    pub norm: Norm,
    pub epsilon: Option<f32>,
    /// Norms follow the embeddings and each sum, as in BERT, and do not precede each layer.
    #[serde(default)]
    pub post_norm: bool,
    #[serde(default)]
    pub biases: bool,
    /// Scores are not divided by the root of a head's width, as in T5.
    #[serde(default)]
    pub unscaled: bool,
    pub relative: Option<Relative>,
    /// The base of rotary positions.
    pub rotary: Option<f32>,
    /// How many positions have a learned embedding.
    pub positions: Option<usize>,
}

impl Relative {
    /// T5's bucket for each distance from query to key, from `-farthest` to `farthest`.
    pub(super) fn of_distances(self, is_causal: bool) -> impl Iterator<Item = usize> {
        let count = if is_causal { self.buckets } else { self.buckets / 2 };
        let exact = count / 2;
        (0..=2 * self.farthest).map(move |place| {
            let (distance, is_ahead) = (place.abs_diff(self.farthest), place > self.farthest);
            let logarithm = |distance: usize| (distance as f32 / exact as f32).ln();
            let share = logarithm(distance) / logarithm(self.farthest);
            let far = (exact + (share * (count - exact) as f32) as usize).min(count - 1);
            let bucket = if distance < exact { distance } else { far };
            match (is_ahead, is_causal) {
                (false, _) => bucket,
                (true, false) => count + bucket,
                (true, true) => 0,
            }
        })
    }
}

fn require(is_so: bool, rule: &str) -> Result<(), String> {
    if is_so { Ok(()) } else { Err(rule.to_owned()) }
}

impl Stack {
    pub(super) fn key_heads(&self) -> usize {
        self.key_heads.unwrap_or(self.heads)
    }

    pub(super) fn depth(&self) -> usize {
        self.depth.unwrap_or(self.width / self.heads)
    }

    fn check(&self, length: usize) -> Result<(), String> {
        let within = |most: usize| move |size: &usize| (1..=most).contains(size);
        require(
            within(limits::LAYERS)(&self.layers),
            &format!("`layers` must be 1 to {}", limits::LAYERS),
        )?;
        let sizes = [self.width, self.heads, self.key_heads(), self.inner];
        require(
            sizes.iter().chain(&self.depth).chain(&self.positions).all(within(limits::WIDTH)),
            &format!("every size must be 1 to {}", limits::WIDTH),
        )?;
        require(
            self.heads.is_multiple_of(self.key_heads())
                && (self.depth.is_some() || self.width.is_multiple_of(self.heads)),
            "`heads` must divide `width`, and `key_heads` must divide `heads`",
        )?;
        require(
            self.rotary.is_none_or(|base| base >= 1.0 && self.depth().is_multiple_of(2)),
            "`rotary` must be at least 1, and needs heads of an even width",
        )?;
        require(
            self.epsilon.is_none_or(|it| it > 0.0 && it < 1.0),
            "`epsilon` must be between 0 and 1",
        )?;
        require(
            self.relative.is_none_or(|it| {
                it.buckets >= 4 && it.buckets / 2 < it.farthest && it.farthest <= limits::LENGTH
            }),
            &format!(
                "`buckets` must be at least 4, and `farthest` over half of that and at most {}",
                limits::LENGTH
            ),
        )?;
        require(
            self.positions.is_none_or(|positions| positions >= length),
            &format!("`positions` is less than the longest sequence, of {length} tokens"),
        )
    }
}

impl Shape {
    /// For inputs and outputs of up to these lengths.
    pub(super) fn check(&self, input: usize, output: usize) -> Result<(), String> {
        require(
            [input, output].iter().all(|length| (1..=limits::LENGTH).contains(length)),
            &format!("the longest input and output must be 1 to {} tokens", limits::LENGTH),
        )?;
        require(self.output_scale.is_normal(), "`output_scale` must be a number other than 0")?;
        require(
            self.encoder.is_none() == (self.architecture == Architecture::DecoderOnly),
            "every architecture but `decoder-only` has an `encoder`",
        )?;
        self.encoder.iter().try_for_each(|encoder| encoder.check(input))?;
        if self.architecture != Architecture::EncoderDecoder {
            return self.decoder.check(input + 1 + output);
        }
        require(
            self.encoder.iter().all(|encoder| encoder.width == self.decoder.width),
            "an encoder and a decoder that share their embeddings need the same `width`",
        )?;
        self.decoder.check(1 + output)
    }
}
