#!/bin/sh
# Writes cargo's `messages` and `metadata`, and `libraries`, the folder of Rust's own.
set -eu
products=$1
shift 2
[ -f Cargo.toml ] || exit 0

export CARGO_TARGET_DIR="$products/target" CARGO_BUILD_BUILD_DIR="$products/target"
export CARGO_INCREMENTAL=0 CARGO_TERM_COLOR=never
case " $* " in
  *" -p"* | *" --package"* | *" --workspace "*) ;;
  *) ! grep -q '^\[workspace' Cargo.toml || set -- --workspace "$@" ;;
esac
cargo test --no-run --message-format=json-render-diagnostics "$@" >"$products/messages"
cargo metadata --no-deps --format-version=1 >"$products/metadata"
"${RUSTC:-rustc}" --print target-libdir >"$products/libraries"
