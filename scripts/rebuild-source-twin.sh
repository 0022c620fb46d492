#!/usr/bin/env bash
# Rebuilds the twin that puts source into the space of the function encoder. Run it after a change
# to that encoder, to the description of functions, or to etymon-cfront.
# Usage: scripts/rebuild-source-twin.sh WORK_FOLDER, the folder of rebuild-identify.sh. The twin is
# made for WORK_FOLDER/models/functions.safetensors if that exists, and else for the shipped encoder.
set -euo pipefail
work=$(realpath -m "${1:?name a folder for the corpus and models}")
cd "$(dirname "$0")/.."

cargo build --release --locked
etymon=target/release/etymon
corpus=("$work/training" --manifest corpora/training.toml --cache "$work/cache")
"$etymon" corpus binaries corpora/training.toml -o "$work/training" --cache "$work/cache"
"$etymon" train twin "${corpus[@]}" -o "$work/models"
"$etymon" eval space "${corpus[@]}" --models "$work/models"
echo "To ship it: cp '$work/models/twin.safetensors' crates/etymon-assets-2/assets/"
