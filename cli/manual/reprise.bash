# shellcheck shell=bash
_reprise() {
  mapfile -t COMPREPLY < <("$1" completion -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _reprise reprise
