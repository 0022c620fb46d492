#!/usr/bin/env bash
# Times `etymon identify` beside `objdump -d` on each file, and gives its peak memory.
# Usage: scripts/benchmark-identify.sh BIN... Needs hyperfine, jq and GNU time.
set -euo pipefail
etymon=$(dirname "$0")/../target/release/etymon
results=$(mktemp)
trap 'rm -f "$results"' EXIT

printf '%-28s %7s %9s %10s %6s %8s\n' FILE MB ETYMON_S OBJDUMP_S RATIO PEAK_MB
for file in "$@"; do
    hyperfine --shell=none --warmup 1 --runs 5 --style none --export-json "$results" \
        "${etymon@Q} identify --format json ${file@Q}" "objdump -d ${file@Q}" 2>/dev/null
    peak=$(command time -f %M "$etymon" identify --format json "$file" 2>&1 >/dev/null | tail -n 1)
    read -r ours theirs < <(jq -r '[.results[].median] | @tsv' "$results")
    awk -v name="$(basename "$file")" -v bytes="$(stat -Lc %s "$file")" -v ours="$ours" -v theirs="$theirs" -v peak="$peak" \
        'BEGIN { printf "%-28s %7.1f %9.3f %10.3f %6.2f %8.0f\n", name, bytes / 1e6, ours, theirs, ours / theirs, peak * 1024 / 1e6 }'
done
