#!/usr/bin/env bash
# Fuzzes each target on one core for about so many CPU seconds, and fails if it finds anything.
#
#   scripts/fuzz.sh [SECONDS [TARGET...]]
#
# It needs cargo-fuzz, and for the seeds what .ci/test installs and builds. See fuzz/README.md.
set -euo pipefail
cd "$(dirname "$0")/../fuzz"

seconds=${1:-600}
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || targets=(executable bytecode container source index model)
export ETYMON=${ETYMON:-$PWD/../target/release/etymon}
host=$(rustc --print host-tuple)
RUNS=8
TIMEFORMAT='%0U + %0S'

fuzz() {
    local target=$1 spent=0 stack_kib=2048 bytes=4096
    # The stack is the one that the program gives this work.
    case $target in
    bytecode | container) stack_kib=65536 ;;
    executable) bytes=100000 ;;
    index) bytes=32768 ;;
    model) bytes=3000000 ;;
    esac
    # A finding ends a run, and the next goes on from its corpus.
    for _ in $(seq $RUNS); do
        [ $spent -lt "$seconds" ] || break
        spent=$((spent + $(
            # libFuzzer's own limit is on the clock, of which a busy machine gives it only a part.
            ulimit -S -c 0 -s $stack_kib -t $((seconds - spent + 2))
            { time "target/$host/release/$target" "corpus/$target" -artifact_prefix="artifacts/$target/" \
                -timeout=20 -rss_limit_mb=1500 -max_len=$bytes -entropic_scale_per_exec_time=1 \
                &>>"artifacts/$target.log" || true; } 2>&1 | tail -1
        )))
    done
    echo "$target: $spent CPU seconds"
}

for target in "${targets[@]}"; do
    cargo fuzz build --fuzz-dir . --release --sanitizer none --codegen-units 16 "$target"
    [ -d "corpus/$target" ] || python3 -B seeds/make.py "$target" "corpus/$target"
    mkdir -p "artifacts/$target"
    fuzz "$target"
done
! find "${targets[@]/#/artifacts/}" -type f | grep .
