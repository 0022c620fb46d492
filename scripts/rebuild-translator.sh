#!/usr/bin/env bash
# Rebuilds the translator from the pinned manifest. It needs Python 3.8 to 3.15.
# Usage: scripts/rebuild-translator.sh WORK_FOLDER. An interrupted run goes on where it stopped.
set -euo pipefail
work=$(realpath -m "${1:?name a folder for the corpus and the model}")
cd "$(dirname "$0")/.."

cargo build --release --locked
etymon=target/release/etymon
[ -e "$work/bytecode/card.json" ] ||
    "$etymon" corpus bytecode corpora/bytecode.toml -o "$work/bytecode" --cache "$work/cache" \
        --python=3.{8..15}
first=$work/first/translator.safetensors
[ -e "$first" ] || "$etymon" train translator "$work/bytecode" -o "$work/first"
"$etymon" train translator "$work/bytecode" -o "$work/models" --start "$first" --seed 1 \
    --recipe crates/etymon/recipes/translator/second-stage.toml

"$etymon" eval translate "$work/bytecode" --model "$work/models/translator.safetensors"
echo "If these figures are better than those in docs/translator.md, ship the file:"
echo "  cp '$work'/models/translator.safetensors crates/etymon/assets/"
