//! What `transformers` calls each of our parameters.

use super::config::Family;

/// Pairs of our name and theirs. `{side}` is `encoder` or `decoder`, and `{layer}` a number.
type Names = &'static [(&'static str, &'static str)];

const T5: Names = &[
    ("{side}.tokens", "shared.weight"),
    ("head", "lm_head.weight"),
    ("{side}.norm.", "{side}.final_layer_norm."),
    ("{side}.{layer}.", "{side}.block.{layer}.layer."),
    ("own.norm.", "0.layer_norm."),
    ("own.", "0.SelfAttention."),
    ("across.norm.", "1.layer_norm."),
    ("across.", "1.EncDecAttention."),
    ("feed.norm.", "{last}.layer_norm."),
    ("feed.", "{last}.DenseReluDense."),
    ("distances", "relative_attention_bias.weight"),
    ("query.", "q."),
    ("key.", "k."),
    ("value.", "v."),
    ("output.", "o."),
    ("gate.", "wi_0."),
    ("up.", "{up}."),
    ("down.", "wo."),
];

const BERT: Names = &[
    ("encoder.tokens", "embeddings.word_embeddings.weight"),
    ("encoder.positions", "embeddings.position_embeddings.weight"),
    ("encoder.norm.", "embeddings.LayerNorm."),
    ("encoder.{layer}.", "encoder.layer.{layer}."),
    ("own.norm.", "attention.output.LayerNorm."),
    ("own.output.", "attention.output.dense."),
    ("own.", "attention.self."),
    ("feed.up.", "intermediate.dense."),
    ("feed.down.", "output.dense."),
    ("feed.norm.", "output.LayerNorm."),
];

const LLAMA: Names = &[
    ("decoder.tokens", "embed_tokens.weight"),
    ("head", "lm_head.weight"),
    ("decoder.norm.", "norm."),
    ("decoder.{layer}.", "layers.{layer}."),
    ("own.norm.", "input_layernorm."),
    ("own.query.", "self_attn.q_proj."),
    ("own.key.", "self_attn.k_proj."),
    ("own.value.", "self_attn.v_proj."),
    ("own.output.", "self_attn.o_proj."),
    ("feed.norm.", "post_attention_layernorm."),
    ("feed.gate.", "mlp.gate_proj."),
    ("feed.up.", "mlp.up_proj."),
    ("feed.down.", "mlp.down_proj."),
];

/// Translates a name from the left, each piece by the first pair that fits it.
pub fn theirs(family: Family, is_gated: bool, name: &str) -> String {
    let mut pieces = name.split('.');
    let (side, layer) = (pieces.next().unwrap_or_default(), pieces.next().unwrap_or_default());
    let layer = if layer.parse::<usize>().is_ok() { layer } else { "none" };
    let blanks = [
        ("{side}", side),
        ("{layer}", layer),
        ("{last}", if side == "encoder" { "1" } else { "2" }),
        ("{up}", if is_gated { "wi_1" } else { "wi" }),
    ];
    let filled =
        |text: &str| blanks.iter().fold(text.to_owned(), |text, it| text.replace(it.0, it.1));
    let names = match family {
        Family::T5 => T5,
        Family::Bert => BERT,
        Family::Llama => LLAMA,
    };
    let (mut done, mut rest) = (String::new(), name);
    for (ours, theirs) in names {
        if let Some(after) = rest.strip_prefix(&filled(ours)) {
            (done, rest) = (done + &filled(theirs), after);
        }
    }
    done + rest
}
