#!/usr/bin/env bash
# Rebuilds the shipped word2vec model of assembly and C from packages of corpora/training.toml.
# Usage: scripts/rebuild-words.sh WORK_FOLDER. What is already fetched or compiled there is kept.
set -euo pipefail
export LC_ALL=C
work=$(realpath -m "${1:?name a folder for the corpus and the model}")
cd "$(dirname "$0")/.."

# The C of all these is read, and the machine code of the first list.
compiled=(bearssl c-ares cmark enet giflib jansson lcms2 libcbor libpcap libtommath libvorbis
    libyaml lmdb mujs original-awk yajl)
only_read=(hiredis jq json-c lhasa libarchive libedit libssh2 libtomcrypt lwip mg mxml nginx qhull
    tiff wavpack)
configs=(gcc12-O0 gcc12-O2 clang14-O2)

[[ -n ${ETYMON:-} ]] || cargo build --release --locked
etymon=${ETYMON:-target/release/etymon}
build=("$etymon" corpus binaries corpora/training.toml -o "$work/built" --cache "$work/cache")
"${build[@]}" "${compiled[@]/#/--only=}" "${configs[@]/#/--config=}"
"${build[@]}" "${only_read[@]/#/--only=}" --config gcc12-O0

sources=()
binaries=()
echo "Assembly and C. The machine code is from ${configs[*]}. Trained on:" >"$work/credits.txt"
for package in "${compiled[@]}" "${only_read[@]}"; do
    entry=$(grep -m1 -F "{\"package\":\"$package\"," "$work/built/corpus.jsonl")
    sed -E 's/.*"source":"([^"]*)","licence":"([^"]*)".*/  \1 (\2)/' <<<"$entry" >>"$work/credits.txt"
    sources+=("$work/cache/packages/$package"-????????????)
done
for package in "${compiled[@]}"; do
    for config in "${configs[@]}"; do
        binaries+=("$work/built/$package/$config"-????????????)
    done
done
{
    "$etymon" corpus tokens --kind binary "${binaries[@]}"
    find "${sources[@]}" -type f -name '*.c' -size -500k -print0 | sort -z | xargs -0 "$etymon" corpus tokens
} | awk '!seen[$0]++' >"$work/corpus.txt"

# One thread, so that the result is the same every time.
"$etymon" train word2vec "$work/corpus.txt" -o "$work/words.safetensors" --threads 1 \
    --architecture cbow --dim 64 --max-words 7500 --window 3 --learning-rate 0.05 --epochs 10 \
    --credits "$work/credits.txt"
"$etymon" eval analogies --vectors "$work/words.safetensors"
echo "If these figures are better than those in docs/words.md, ship the file:"
echo "  cp '$work/words.safetensors' crates/etymon-assets-3/assets/"
