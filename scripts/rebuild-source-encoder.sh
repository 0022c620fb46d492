#!/usr/bin/env bash
# Rebuilds the default model of `embed` and `clones` for source.
# Usage: scripts/rebuild-source-encoder.sh POJ104_FOLDER WORK_FOLDER. docs/clones.md describes the first.
set -euo pipefail
poj=$(realpath "${1:?name the folder of train.jsonl.zst and valid.jsonl.zst of POJ-104}")
work=$(realpath -m "${2:?name a folder for the corpus and the model}")
cd "$(dirname "$0")/.."

cargo build --release --locked
etymon=target/release/etymon
[ -e "$work/source/train.jsonl.zst" ] || "$etymon" corpus source corpora/source.toml -o "$work/source"
"$etymon" train source "$poj/train.jsonl.zst" --validation "$poj/valid.jsonl.zst" \
    --real "$work/source/train.jsonl.zst" -o "$work/models" \
    --credit "the training split of POJ-104 (Mou et al., AAAI 2016; split by Lu et al., CodeXGLUE, 2021), under the Computational Use of Data Agreement"

"$etymon" eval clones "$poj/valid.jsonl.zst" --fit "$poj/train.jsonl.zst" --model "$work/models/source.safetensors"
echo "If these figures are better than those in docs/clones.md, ship the file:"
echo "  cp '$work/models/source.safetensors' crates/etymon-assets-3/assets/"
