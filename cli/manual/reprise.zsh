#compdef reprise
_reprise() {
  local -a found
  found=(${(f)"$(${(Q)~words[1]} completion -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=(${found/$'\t'/:})
  _describe reprise found || _files
}
# It is either loaded as the function itself, or sourced.
if [[ $zsh_eval_context[-1] = loadautofunc ]]; then _reprise "$@"; else compdef _reprise reprise; fi
