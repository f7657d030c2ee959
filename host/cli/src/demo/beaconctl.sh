#!/bin/sh
# What systemctl is to a real service: beaconctl supervise|restart|pid|version|health
set -u
cd "$(dirname "$0")" || exit 1

# Waits up to 20 s for a command to succeed.
await() {
    tries=400
    until "$@"; do
        tries=$((tries - 1))
        [ "$tries" -gt 0 ] || { echo 'no answer from the service' >&2; exit 1; }
        sleep 0.05
    done
}

is_replaced() {
    [ "$(cat pid)" != "$old" ]
}

ask() {
    echo "reply.$$" 1<>requests
    await test -e "reply.$$"
    read -r version health <"reply.$$"
    rm "reply.$$"
}

case $1 in
supervise)
    mkfifo requests
    while :; do ./beacon "$PWD"; sleep 0.05; done
    ;;
restart)
    # The demo sets the pace with this file, so that a busy machine tells the same story.
    while [ -e slow ]; do sleep 0.1; done
    old=$(cat pid)
    kill "$old"
    await is_replaced
    ;;
pid) cat pid ;;
version) ask && echo "beacon $version" ;;
health) ask && echo "$health" && [ "$health" = ok ] ;;
*) exit 2 ;;
esac
