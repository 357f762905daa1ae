#!/bin/sh
# Builds one suite's tests with its runner's script, which is given the folder for its products,
# the paths to build (one a line; none: all), and the suite's arguments.
# Usage: suite.sh RUNNER NUMBER FOLDER SCOPE [ARGUMENT...]
set -eu
script=$(dirname "$0")/$1.sh
products=$REPRISE_PRODUCTS/$2
mkdir -p "$products"
# A tree from before the suite has none of its tests.
[ -d "./$3" ] || exit 0
cd "./$3"
shift 3
exec sh "$script" "$products" "$@"
