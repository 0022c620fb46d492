#!/usr/bin/env bash
# Installs etymon in each way that users do, in an empty folder, and runs `etymon identify` with it.
# Usage: scripts/check-install.sh [git] [crates] [wheel]. All three by default. `git` takes the last commit.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Shared, so that other people's crates are built once.
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-$work/target}")
export CARGO_TARGET_DIR
cd "$work"

install_git() {
    cargo install --locked --root git --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)"
}

install_crates() {
    (cd "$checkout" && cargo package --locked --no-verify --allow-dirty --target-dir "$work/packed")
    mkdir -p unpacked/.cargo
    for package in packed/package/*.crate; do
        name=$(basename "$package" .crate)
        tar -xzf "$package" -C unpacked
        # These stand in for the registry, which does not have this version yet.
        [[ $name == etymon-cli-* ]] || echo "patch.crates-io.${name%-*}.path = '$name'" >>unpacked/.cargo/config.toml
    done
    cd unpacked/etymon-cli-*
    cargo update --workspace
    cargo install --locked --root "$work/crates" --path .
}

install_wheel() {
    python3 -m venv wheel
    wheel/bin/pip wheel --quiet --no-deps --wheel-dir dist "$checkout"
    wheel/bin/pip install --quiet dist/etymon-*-abi3-*.whl
    wheel/bin/python -c 'import etymon; assert etymon.identify("program")["libraries"]'
}

echo 'int main(void) { return 0; }' | cc -O2 -static -s -x c - -o program
(($#)) || set -- git crates wheel
for way in "$@"; do
    ("install_$way")
    "$way/bin/etymon" identify program >report
    grep -w glibc report >/dev/null
    echo "$way: $(head -n 1 report)"
done
