#!/bin/sh
# Writes `packages`, with a line for each package: its import path, folder and test files.
# The test binary of line N is N.test.
set -eu
export products="$1"
scope=$2
shift 2
[ -f go.mod ] || [ -f go.work ] || exit 0

: >"$products/patterns"
if [ -n "$scope" ]; then
  printf '%s\n' "$scope" | while IFS= read -r pattern; do
    [ ! -d "./${pattern%/...}" ] || printf './%s\n' "$pattern"
  done >"$products/patterns"
elif [ -f go.work ]; then
  go list -m -f '{{.Dir}}/...' >"$products/patterns"
else
  echo ./... >"$products/patterns"
fi

# With -e, a folder that holds no Go is no error. One that does not compile is, below.
tab=$(printf '\t')
xargs -r -d '\n' -a "$products/patterns" go list -e "$@" -f "\
{{if or .GoFiles .CgoFiles .InvalidGoFiles .TestGoFiles .XTestGoFiles}}{{.ImportPath}}$tab{{.Dir}}\
{{range .TestGoFiles}}$tab{{.}}{{end}}{{range .XTestGoFiles}}$tab{{.}}{{end}}{{end}}" \
  >"$products/packages" || exit 1

# One command compiles everything, so that the links side by side find it cached.
cut -f1 "$products/packages" | xargs -r -d '\n' go list "$@" -test -export -f '{{""}}' || exit 1
awk -F "$tab" 'NF > 2 { print "-o=" ENVIRON["products"] "/" NR ".test"; print $1 }' \
  "$products/packages" | xargs -r -d '\n' -n 2 -P "$(nproc)" go test -c -vet=off "$@" || exit 1
