function __reprise_candidates
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l current (commandline --current-token --cut-at-cursor)
    reprise completion -- $words[2..] "$current" 2>/dev/null | string match --entire --regex .
end
complete --command reprise --condition __reprise_candidates --no-files --arguments '(__reprise_candidates)'
