#!/bin/sh
# Stands for pip in an environment that reprise made, and fetches one if need be.
python="$(dirname "$0")/python"
"$python" -c 'import pip' 2>/dev/null || "$python" -m ensurepip >&2 || exit
exec "$python" -m pip "$@"
