#!/bin/sh
# Builds with CMake, unless the scope says that the user's line has built the tree. Writes
# `binaries`, the GoogleTest programs; and, if CTest knows the tree, its `folder` and `ctest.json`.
set -eu
products=$1 scope=$2
shift 2

if [ "$scope" = built ]; then
  # The topmost.
  folder=$(find . -name CTestTestfile.cmake -printf '%d %h\n' | sort -n | sed -n '1s/^[0-9]* //p')
else
  [ -f CMakeLists.txt ] || exit 0
  folder=./reprise-build
  case " $* " in
    *" --preset"* | *" -G"*) ;;
    *)
      preset=$(cmake --list-presets 2>/dev/null | sed -n 's/^ *"\([^"]*\)".*/\1/p' | head -n 1)
      if [ -n "$preset" ]; then
        set -- --preset "$preset" "$@"
      elif command -v ninja >/dev/null; then
        set -- -G Ninja "$@"
      fi
      ;;
  esac
  cmake -S . -B "$folder" --log-level=WARNING "$@"
  cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
fi

if [ -n "$folder" ]; then
  printf '%s' "$folder" >"$products/folder"
  (cd "$folder" && ctest --show-only=json-v1) >"$products/ctest.json"
fi
# Each slot gets a copy of the tree, and no run needs these.
[ "$scope" = built ] || find "$folder" -name CMakeFiles -prune -exec rm -rf {} +
# The name of GoogleTest's namespace outlasts both stripping and dynamic linking.
find . -name .git -prune -o -type f -perm -u+x ! -name '*.so' ! -name '*.so.*' \
  -exec grep -lF 7testing8internal {} + >"$products/binaries" || true
