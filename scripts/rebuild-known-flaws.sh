#!/usr/bin/env bash
# Rebuilds the signatures of known flaws from the pinned manifest, and measures them.
# Usage: scripts/rebuild-known-flaws.sh WORK_FOLDER. An interrupted run goes on where it stopped.
set -euo pipefail
work=$(realpath -m "${1:?name a folder for the corpora and the signatures}")
cd "$(dirname "$0")/.."

cargo build --release --locked
etymon=target/release/etymon
"$etymon" corpus patches corpora/fixes.toml -o "$work/fixes" --cache "$work/cache"
"$etymon" train signatures "$work/fixes" -o "$work/models"

"$etymon" corpus binaries corpora/release-builds.toml -o "$work/builds" --cache "$work/cache"
"$etymon" eval known --releases corpora/releases.toml --builds "$work/builds" \
    --cache "$work/cache" --models "$work/models"
echo "If these figures are better than those in docs/known-flaws.md, ship the file:"
echo "  cp '$work/models/known-flaws.safetensors' crates/etymon-assets-2/assets/"
