//! The `config.json` of a pretrained model. What it leaves out has the default of `transformers`.

use serde::Deserialize;
use serde_json::Value;

use crate::translate::shape::{Activation, Norm, Relative, Stack};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    T5,
    Bert,
    Llama,
}

pub struct Config {
    pub family: Family,
    pub encoder: Option<Stack>,
    pub decoder: Option<Stack>,
    pub untied: bool,
    pub output_scale: f32,
    /// The model's own tokens for the end of an output, and for its start.
    pub specials: [u32; 2],
}

struct Fields(Value);

impl Fields {
    /// `path` has slashes between its keys.
    fn get<'a, T: Deserialize<'a>>(&'a self, path: &str) -> Result<Option<T>, String> {
        let value = self.0.pointer(&format!("/{path}")).unwrap_or(&Value::Null);
        Option::deserialize(value).map_err(|error| format!("`{path}`: {error}"))
    }

    fn size(&self, key: &str) -> Result<usize, String> {
        self.get(key)?.ok_or_else(|| format!("it has no `{key}`"))
    }

    /// The first, if there are several.
    fn token(&self, key: &str) -> Result<u32, String> {
        Ok(self
            .get(&format!("{key}/0"))?
            .map_or_else(|| self.get(key), |it| Ok(Some(it)))?
            .unwrap_or(0))
    }

    /// Refuses a setting that would change what the model computes.
    fn expect(&self, path: &str, usual: &str) -> Result<(), String> {
        match self.get::<&str>(path)? {
            Some(other) if other != usual => Err(format!("`{path}` {other:?} is not supported")),
            _ => Ok(()),
        }
    }

    /// A stack with the sizes under these keys, and none of the optional settings.
    fn stack(
        &self,
        [layers, width, heads, inner]: [&str; 4],
        activation: &str,
    ) -> Result<Stack, String> {
        let activation = match activation {
            "relu" => Activation::Relu,
            "relu2" => Activation::SquaredRelu,
            "gelu" => Activation::Gelu,
            "gelu_new" | "gelu_pytorch_tanh" => Activation::GeluTanh,
            "silu" | "swish" => Activation::Silu,
            other => return Err(format!("the activation {other:?} is not supported")),
        };
        Ok(Stack {
            layers: self.size(layers)?,
            width: self.size(width)?,
            heads: self.size(heads)?,
            inner: self.size(inner)?,
            activation,
            ..Stack::default()
        })
    }

    fn config(&self) -> Result<Config, String> {
        match self.get("model_type")?.unwrap_or_default() {
            "t5" => self.t5(),
            "bert" => self.bert(),
            "llama" => self.llama(),
            other => Err(format!("its `model_type` is {other:?}, and not t5, bert or llama")),
        }
    }

    fn t5(&self) -> Result<Config, String> {
        let feed = self.get("feed_forward_proj")?.unwrap_or("relu");
        let activation =
            if feed == "gated-gelu" { "gelu_new" } else { feed.trim_start_matches("gated-") };
        let encoder = Stack {
            depth: self.get("d_kv")?.or(Some(64)),
            gated: feed.starts_with("gated-"),
            epsilon: self.get("layer_norm_epsilon")?,
            unscaled: true,
            relative: Some(Relative {
                buckets: self.get("relative_attention_num_buckets")?.unwrap_or(32),
                farthest: self.get("relative_attention_max_distance")?.unwrap_or(128),
                shared: true,
            }),
            ..self.stack(["num_layers", "d_model", "num_heads", "d_ff"], activation)?
        };
        let layers = self.get("num_decoder_layers")?.unwrap_or(encoder.layers);
        let is_tied = self.get("tie_word_embeddings")?.unwrap_or(true);
        let is_scaled = self.get("scale_decoder_outputs")?.unwrap_or(is_tied);
        Ok(Config {
            family: Family::T5,
            untied: !is_tied,
            output_scale: if is_scaled { (encoder.width as f32).sqrt().recip() } else { 1.0 },
            specials: [self.token("eos_token_id")?, self.token("decoder_start_token_id")?],
            decoder: Some(Stack { layers, ..encoder.clone() }),
            encoder: Some(encoder),
        })
    }

    fn bert(&self) -> Result<Config, String> {
        self.expect("position_embedding_type", "absolute")?;
        let encoder = Stack {
            norm: Norm::Layer,
            epsilon: self.get("layer_norm_eps")?.or(Some(1e-12)),
            post_norm: true,
            biases: true,
            positions: self.get("max_position_embeddings")?.or(Some(512)),
            ..self.stack(SIZES, self.get("hidden_act")?.unwrap_or("gelu"))?
        };
        let (family, encoder) = (Family::Bert, Some(encoder));
        Ok(Config {
            family,
            encoder,
            decoder: None,
            untied: false,
            output_scale: 1.0,
            specials: [0; 2],
        })
    }

    fn llama(&self) -> Result<Config, String> {
        for path in ["rope_scaling/rope_type", "rope_scaling/type", "rope_parameters/rope_type"] {
            self.expect(path, "default")?;
        }
        let biases = self.get("attention_bias")?.unwrap_or(false);
        if biases != self.get("mlp_bias")?.unwrap_or(false) {
            return Err("biases in only some layers are not supported".to_owned());
        }
        let decoder = Stack {
            key_heads: self.get("num_key_value_heads")?,
            depth: self.get("head_dim")?,
            gated: true,
            epsilon: self.get("rms_norm_eps")?,
            biases,
            rotary: self
                .get("rope_parameters/rope_theta")?
                .or(self.get("rope_theta")?)
                .or(Some(1e4)),
            ..self.stack(SIZES, self.get("hidden_act")?.unwrap_or("silu"))?
        };
        Ok(Config {
            family: Family::Llama,
            encoder: None,
            decoder: Some(decoder),
            untied: !self.get("tie_word_embeddings")?.unwrap_or(false),
            output_scale: 1.0,
            specials: [self.token("eos_token_id")?, self.token("bos_token_id")?],
        })
    }
}

const SIZES: [&str; 4] =
    ["num_hidden_layers", "hidden_size", "num_attention_heads", "intermediate_size"];

impl Config {
    pub fn read(json: &str) -> Result<Self, String> {
        let fields = serde_json::from_str(json).map_err(|error| error.to_string());
        fields.and_then(|it| Fields(it).config()).map_err(|cause| format!("config.json: {cause}"))
    }
}
