#!/bin/sh
# What reprise does on a host. It comes on the shell's standard input, and a call of `main`
# follows it. Lines of output that begin with "reprise-host: " are for host_shell.cc.

say() { printf '\nreprise-host: %s\n' "$*"; }

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

# Sets $program, and asks for the bundle if it is not here. See common/process/bundle.h.
provide() {
  [ "$(uname -sm)" = "$platform" ] || fail "it is $(uname -sm), and this program is for $platform"
  bundle=$data/cache/program-$key
  program=$bundle/reprise
  mkdir -p "$data/cache" && : >"$bundle.lock" || exit 1
  [ ! -e "$program" ] || return 0

  draft=$(mktemp -d "$data/draft-XXXXXX") || exit 1
  trap 'rm -rf "$draft"' EXIT
  trap 'exit 1' HUP INT PIPE TERM
  new=$draft/program-$key
  mkdir "$new" || exit 1
  say send
  read -r size || exit 1
  head -c "$size" | gzip -d | tar -xmof - -C "$new" || fail "cannot unpack the program in $data"
  cat >"$new/reprise" <<'END' || exit 1
#!/bin/sh
exec "${0%/*}/reprise-loader" --library-path "${0%/*}" "${0%/*}/program" "$@"
END
  chmod +x "$new/reprise" "$new/reprise-loader"
  # Another command may have been quicker, and then its copy stays.
  mv "$new" "$data/cache/" 2>/dev/null || [ -e "$program" ] || fail "cannot write $bundle"
  rm -rf "$draft"
  trap - EXIT HUP INT PIPE TERM
}

# Whether the lasting agent, $pid, runs. Its number may have passed to another process.
running() {
  { tr '\0' '\n' <"/proc/$pid/cmdline" | grep -qxF -e "--data=$data"; } 2>/dev/null
}

# Waits up to $1 seconds for a command to fail.
while_true() {
  tries=$(($1 * 10))
  shift
  while "$@"; do
    [ $((tries -= 1)) -gt 0 ] || return 1
    sleep 0.1
  done
}

joining() { kill -0 "$pid" 2>/dev/null && ! grep -q 'info.*connected' "$data/log"; }

up() {
  if running; then
    say "has its agent already"
    return
  fi
  provide
  say secret
  read -r join || exit 1
  : >"$data/log"
  REPRISE_JOIN=$join REPRISE_LOG=info setsid "$program" agent "--data=$data" "$@" \
    </dev/null >>"$data/log" 2>&1 &
  pid=$!
  echo "$pid" >"$data/pid"
  if while_true 10 joining && running; then
    say "has joined; its log is $data/log"
  else
    kill "$pid" 2>/dev/null
    fail "$(cat "$data/log")"
  fi
}

down() {
  if ! running; then
    say "has no agent"
  elif kill "$pid" && while_true 10 running; then
    say "has left"
  else
    say "is finishing its work; a second \`fleet down\` stops it at once"
  fi
}

check() {
  provide
  version=$("$program" --version) || fail "the program cannot run from $data"
  say "runs $version on $(nproc) CPUs, with $(python3 --version 2>/dev/null || echo no python3)"
}

# main PLATFORM KEY ACTION FOLDER [AGENT'S FLAG...]
main() {
  platform=$1 key=$2 action=$3
  data=${REPRISE_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/reprise}/$4
  shift 4
  case $data in /*) ;; *) data=$PWD/$data ;; esac
  # Hosts may share a home folder.
  [ "$action" = install ] || data=$data/$(uname -n)
  (umask 077 && mkdir -p "$data") || exit 1
  pid=$(cat "$data/pid" 2>/dev/null)
  # Where people without root put their tools. Only a login shell would add it.
  PATH=$PATH:$HOME/.local/bin
  case $action in
    install) provide && say "$program" ;;
    serve) provide && exec "$program" agent --stdio "--data=$data" "$@" ;;
    check) check ;;
    up) up "$@" ;;
    down) down ;;
  esac
  exit
}
