//! Starts a translator from the safetensors weights of T5, BERT or Llama.

mod config;
mod names;

use burn::prelude::*;
use fastrand::Rng;
use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Map, Value};
use tokenizers::Tokenizer;
use tokenizers::normalizers::Precompiled;

use super::network::PROJECTION;
use super::parameters::{Parameter, Role};
use super::{Architecture, Header, Longest, SPECIALS, Shape, Translator};
use crate::dense::add_scaled;
use crate::device::Cpu;
use crate::layers::{matrix, values};
use config::{Config, Family};

/// BERT adds the first row of this table to every position.
const TOKEN_TYPES: &str = "embeddings.token_type_embeddings.weight";

pub struct Pretrained<'a> {
    config: Config,
    weights: SafeTensors<'a>,
    tokenizer: Option<Tokenizer>,
}

/// The library panics on a bad decoder, which is not needed here, and on a bad table of characters.
fn read_tokenizer(json: &str) -> tokenizers::Result<Tokenizer> {
    let mut parts: Map<String, Value> = serde_json::from_str(json)?;
    parts.remove("decoder");
    let mut normalisers = Vec::from_iter(parts.get("normalizer"));
    while let Some(normaliser) = normalisers.pop() {
        normalisers.extend(normaliser["normalizers"].as_array().into_iter().flatten());
        if normaliser["type"] == "Precompiled" {
            serde_json::from_str::<Precompiled>(&normaliser.to_string())?;
        }
    }
    let mut tokenizer = Tokenizer::from_bytes(serde_json::to_vec(&parts)?)?;
    tokenizer.with_padding(None);
    Ok(tokenizer)
}

impl<'a> Pretrained<'a> {
    /// Says why a model with this `config.json` cannot be used, before its weights are fetched.
    pub fn check(config: &str) -> Result<(), String> {
        Config::read(config).map(drop)
    }

    /// From `config.json`, `model.safetensors` and `tokenizer.json`. Without the last, a token is
    /// spelled as its number in the model's own vocabulary.
    pub fn new(config: &str, weights: &'a [u8], tokenizer: Option<&str>) -> Result<Self, String> {
        let config = Config::read(config)?;
        let weights = SafeTensors::deserialize(weights)
            .map_err(|cause| format!("model.safetensors: {cause}"))?;
        let tokenizer = tokenizer.map(read_tokenizer).transpose();
        let tokenizer = tokenizer.map_err(|cause| format!("tokenizer.json: {cause}"))?;
        Ok(Self { config, weights, tokenizer })
    }

    /// A matrix, or a vector as one row. Older files of BERT name a norm's weights in Greek.
    fn array(&self, name: &str) -> Result<Tensor<Cpu, 2>, String> {
        let greek = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
        let names =
            ["", "model.", "bert."].map(|it| [format!("{it}{name}"), format!("{it}{greek}")]);
        let view = names.iter().flatten().find_map(|name| self.weights.tensor(name).ok());
        let view = view.ok_or_else(|| format!("the weights have no `{name}`"))?;
        let halves = view.data().as_chunks().0.iter().copied();
        let numbers: Vec<f32> = match view.dtype() {
            Dtype::F32 => bytemuck::pod_collect_to_vec(view.data()),
            Dtype::F16 => halves.map(|it| f16::from_le_bytes(it).to_f32()).collect(),
            Dtype::BF16 => halves.map(|it| bf16::from_le_bytes(it).to_f32()).collect(),
            other => return Err(format!("`{name}` is of {other:?}, and not of F32, F16 or BF16")),
        };
        let fits = numbers
            .iter()
            .fold(true, |all, number| all & (number.abs() <= f16::MAX.to_f32_const()));
        match *view.shape() {
            [width] | [_, width] if fits && !numbers.is_empty() => Ok(matrix(numbers, width)),
            _ => Err(format!("`{name}` is not a matrix of numbers that half precision holds")),
        }
    }

    /// The model's own tokens for one of ours. There is at least one.
    fn subwords(&self, token: &str) -> Result<Vec<u32>, String> {
        if let Some(special) = SPECIALS.iter().position(|&special| special == token) {
            return Ok(vec![self.config.specials[special]]);
        }
        let subwords = match &self.tokenizer {
            Some(tokenizer) => {
                tokenizer.encode_fast(format!(" {token}"), false).map(|it| it.get_ids().to_vec())
            }
            None => token.parse().map(|number| vec![number]).map_err(Into::into),
        };
        let subwords = subwords.map_err(|cause| format!("the token {token:?}: {cause}"))?;
        Ok(if subwords.is_empty() { vec![self.config.specials[0]] } else { subwords })
    }

    /// For each token, the mean of its subwords' rows.
    fn rows(&self, table: Tensor<Cpu, 2>, vocabulary: &[String]) -> Result<Tensor<Cpu, 2>, String> {
        let (width, table) = (table.dims()[1], values(table));
        let mut rows = vec![0.0; vocabulary.len() * width];
        for (row, token) in rows.chunks_mut(width).zip(vocabulary) {
            let subwords = self.subwords(token)?;
            for &subword in &subwords {
                let known = table.chunks(width).nth(subword as usize);
                let known =
                    known.ok_or_else(|| format!("the weights have no row for token {subword}"))?;
                add_scaled(row, (subwords.len() as f32).recip(), known);
            }
        }
        Ok(matrix(rows, width))
    }

    fn parameter(
        &self,
        parameter: &Parameter,
        vocabulary: &[String],
    ) -> Result<Tensor<Cpu, 2>, String> {
        let is_gated = self.config.decoder.as_ref().is_some_and(|stack| stack.gated);
        let name = names::theirs(self.config.family, is_gated, &parameter.name);
        let (array, misfit) = (self.array(&name)?, || format!("`{name}` does not fit config.json"));
        let tensor = match parameter.role {
            Role::Tokens => self.rows(array, vocabulary)?,
            Role::Hidden(_) | Role::Distances(_) => {
                let width = array.dims()[0];
                matrix(values(array.transpose()), width)
            }
            Role::Positions => {
                let types = self.array(TOKEN_TYPES)?;
                if types.dims()[1] != array.dims()[1] {
                    return Err(misfit());
                }
                array + types.narrow(0, 0, 1)
            }
            Role::Constant(_) => array,
        };
        if tensor.dims() == parameter.shape { Ok(tensor) } else { Err(misfit()) }
    }
}

impl Translator {
    /// T5 makes an encoder-decoder, and Llama a decoder-only model. BERT makes a prefix model, whose
    /// decoder is Llama or else new, as `recipe` describes it.
    pub fn pretrained(
        models: &[Pretrained],
        recipe: Option<&Shape>,
        tokens: &[String],
        longest: Longest,
        seed: u64,
    ) -> Result<Self, String> {
        use Family::*;
        let architecture = match Vec::from_iter(models.iter().map(|it| it.config.family))[..] {
            [T5] => Architecture::EncoderDecoder,
            [Llama] => Architecture::DecoderOnly,
            [Bert] | [Bert, Llama] | [Llama, Bert] => Architecture::Prefix,
            _ => return Err("only BERT and Llama can be joined, one of each".to_owned()),
        };
        let encoder = models.iter().find(|model| model.config.encoder.is_some());
        let decoder = models.iter().find(|model| model.config.decoder.is_some());
        let known = decoder.and_then(|Pretrained { config, .. }| {
            Some((config.decoder.clone()?, config.untied, config.output_scale))
        });
        let (stack, untied, output_scale) = known
            .or(recipe.map(|shape| (shape.decoder.clone(), shape.untied, shape.output_scale)))
            .ok_or(
                "BERT needs a decoder: a Llama model as a second start, or a `model` in the recipe",
            )?;
        let shape = Shape {
            architecture,
            encoder: encoder.and_then(|model| model.config.encoder.clone()),
            decoder: stack,
            untied,
            output_scale,
        };
        let (header, rng) = (Header::new(shape, tokens, longest), &mut Rng::with_seed(seed));
        let vocabulary = header.vocabulary.clone();
        Self::assemble(header, &mut |parameter| {
            let owner = if parameter.name.starts_with("encoder") { encoder } else { decoder };
            match owner.filter(|_| !parameter.name.starts_with(PROJECTION)) {
                Some(model) => model.parameter(parameter, &vocabulary),
                None => Ok(parameter.drawn(rng)),
            }
        })
    }
}
