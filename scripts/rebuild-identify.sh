#!/usr/bin/env bash
# Rebuilds the models and the built-in index of `identify` from the pinned manifests.
# Usage: scripts/rebuild-identify.sh WORK_FOLDER. An interrupted run goes on where it stopped.
set -euo pipefail
work=$(realpath -m "${1:?name a folder for the corpora and models}")
cd "$(dirname "$0")/.."

cargo build --release --locked
etymon=target/release/etymon
for corpus in training index wild; do
    "$etymon" corpus binaries "corpora/$corpus.toml" -o "$work/$corpus" --cache "$work/cache"
done
"$etymon" train functions "$work/training" -o "$work/models"
"$etymon" train index "$work/index" -o "$work/models"
"$etymon" train matcher --builds "$work/training" --index "$work/index" --wild "$work/wild" -o "$work/models"

"$etymon" eval functions "$work/training" --models "$work/models"
"$etymon" eval identify --builds "$work/training" --wild "$work/wild" --models "$work/models"
echo "If these figures are better than those in docs/models.md, ship the files:"
echo "  cp '$work'/models/{functions,matcher}.safetensors crates/etymon-assets-2/assets/"
for file in index-vectors.safetensors index-symbols.safetensors; do
    echo "  split --number=2 -d -a1 '$work/models/$file' crates/etymon-assets-1/assets/$file."
done
echo "  mv crates/etymon-assets-{1,2}/assets/index-vectors.safetensors.1"
