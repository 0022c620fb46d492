#!/usr/bin/env bash
# Rebuilds the two models of `fill` from the pinned manifests.
# Usage: scripts/rebuild-fill.sh WORK_FOLDER. An interrupted run goes on where it stopped.
set -euo pipefail
work=$(realpath -m "${1:?name a folder for the corpora and models}")
cd "$(dirname "$0")/.."

cargo build --release --locked
root=$PWD
etymon=$root/target/release/etymon
for corpus in training fill; do
    "$etymon" corpus binaries "corpora/$corpus.toml" -o "$work/$corpus" --cache "$work/cache"
done
cd "$work"
"$etymon" corpus asm training fill -o asm
# Each stage goes on from the one before.
for stage in masked-{1,2,3} diffusion-{1,2}; do
    model=${stage%-*}
    [ -e "$stage/$model.safetensors" ] ||
        "$etymon" train "$model" asm -o "$stage" --recipe "$root/crates/etymon/recipes/fill/$stage.toml"
done

"$etymon" eval fill asm --model masked-3/masked.safetensors --model diffusion-2/diffusion.safetensors
echo "If these figures are better than those in docs/fill.md, ship the files:"
echo "  cp '$work'/{masked-3/masked,diffusion-2/diffusion}.safetensors crates/etymon/assets/"
