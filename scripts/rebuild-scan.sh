#!/usr/bin/env bash
# Rebuilds the model of `scan`. It needs git and jq.
# Usage: scripts/rebuild-scan.sh DEVIGN_FOLDER WORK_FOLDER. docs/scan.md describes the first.
set -euo pipefail
devign=$(realpath "${1:?name the folder of train.jsonl.zst and valid.jsonl.zst of Devign}")
work=$(realpath -m "${2:?name a folder for the histories and the model}")
cd "$(dirname "$0")/.."

cargo build --release --locked
etymon=target/release/etymon
credit="CVE fixes in the git histories of"
while read -r split name licence repository head release vendored; do
    clone="$work/git/$name.git" tree="$work/$split/$name"
    [ "$split" != train ] || credit+=" $name ($licence),"
    [ ! -e "$tree.jsonl" ] || continue
    [ -d "$clone" ] || git clone --bare "https://github.com/$repository" "$clone"
    if [ ! -d "$tree" ]; then
        mkdir -p "$tree"
        git -C "$clone" archive "$release" | tar --extract --directory "$tree"
        for folder in $vendored; do rm -rf "${tree:?}/$folder"; done
    fi
    git -C "$clone" rev-list --no-merges --grep 'CVE-[12]' "$head" >"$work/commits"
    "$etymon" corpus fixes "$clone" --commits "$work/commits" -o "$work/all.jsonl" >/dev/null
    # A fix that sweeps through more than ten functions says little about any of them.
    jq --slurp --compact-output 'group_by(.fix)[] | select(length <= 10)[]' "$work/all.jsonl" >"$tree.jsonl"
done < <(grep -v '^#' corpora/scan.txt)

recipes=crates/etymon/recipes
"$etymon" train classifier "$work"/train/*.jsonl --background "$work"/train/*/ \
    --kind network --recipe $recipes/scan-fixes.toml -o "$work/fixes.safetensors" --credit "${credit%,}."
"$etymon" train classifier "$devign/train.jsonl.zst" --background "$work"/train/*/ --adjust "$work/fixes.safetensors" \
    --kind network --recipe $recipes/scan-labels.toml -o "$work/scan.safetensors" \
    --credit "the training split of Devign (Zhou et al., NeurIPS 2019; split by Lu et al., CodeXGLUE, 2021), under the Computational Use of Data Agreement."

"$etymon" eval scan "$devign/valid.jsonl.zst" --model "$work/scan.safetensors"
"$etymon" eval top "$work"/test/*/ --model "$work/scan.safetensors"
echo "If these figures are better than those in docs/scan.md, ship the file:"
echo "  cp '$work/scan.safetensors' crates/etymon-assets-2/assets/"
