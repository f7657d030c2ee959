#!/bin/sh
# Stands in for systemd's systemctl on a test's edge node, which has the one unit edgecore.
# As under the unit that keadm installs, an edgecore that exits is started again after 10 s, and a
# stop signals only the main process, so that a keadm which edgecore has started lives on.
# It runs in the node's own folder.
state=/run/edgecore-unit
cd "$(dirname "$(readlink /run/containerd/containerd.sock)")" || exit 1
mkdir -p "$state"

main_pid() { cat "$state/pid" 2>/dev/null || echo 0; }
is_active() { [ "$(main_pid)" != 0 ]; }
lock() { exec 9>"$state/lock" && flock 9; }
unlock() { exec 9>&-; }

# Keeps edgecore running for as long as the file `wanted` holds this start's own token.
supervise() {
  while lock && [ "$(cat "$state/wanted" 2>/dev/null)" = "$1" ]; do
    # At this verbosity edgecore logs each task that it receives.
    env -i PATH="$PATH" /usr/local/bin/edgecore --v=2 >>edgecore.log 2>&1 9>&- &
    echo $! >"$state/pid.new" && mv "$state/pid.new" "$state/pid"
    touch "$state/started"
    unlock
    wait $!
    rm -f "$state/pid"
    sleep 10
  done
}

start() {
  lock
  is_active && return
  rm -f "$state/started"
  echo $$ >"$state/wanted"
  setsid "$0" --supervise $$ </dev/null >/dev/null 2>&1 9>&- &
  unlock
  while [ ! -e "$state/started" ] && [ -e "$state/wanted" ]; do sleep 0.05; done
}

stop() {
  lock
  rm -f "$state/wanted"
  pid=$(main_pid)
  [ "$pid" = 0 ] || { kill -s TERM "$pid" && kill -s CONT "$pid"; }
  waited=0
  while is_active; do
    sleep 0.05
    waited=$((waited + 1))
    # systemd's default patience of 90 s.
    [ "$waited" != 1800 ] || kill -s KILL "$pid"
  done
  unlock
}

[ "$1" != --supervise ] || { supervise "$2"; exit; }
echo "$*" >>systemctl.log
words=$*
case "${words%.service}" in
  'start edgecore') start ;;
  'stop edgecore') stop ;;
  'restart edgecore') stop && start ;;
  'enable edgecore') rm -f "$state/disabled" ;;
  'disable edgecore') touch "$state/disabled" ;;
  'daemon-reload') ;;
  'list-unit-files') if [ -e "$state/disabled" ]; then echo edgecore.service disabled; else echo edgecore.service enabled; fi ;;
  'is-active edgecore') if is_active; then echo active; else echo inactive && exit 3; fi ;;
  'show --property=MainPID --value edgecore') main_pid ;;
  'kill --signal='*' edgecore') is_active && kill -s "${2#*=}" "$(main_pid)" ;;
  *) echo "the stand-in for systemctl does not know: $*" >&2 && exit 1 ;;
esac
