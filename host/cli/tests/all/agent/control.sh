#!/bin/sh
# Stands between the agent and the service's real controls, so that a test can count, hold or spoil a command.
cd "$(dirname "$0")" || exit 1

# Waits while the test holds this point. A command whose agent was killed goes no further.
pass() {
    while [ -e "hold-$1" ]; do
        touch "held-$1"
        sleep 0.05
    done
    kill -0 "$PPID" || exit 1
}

pass "$1"
[ ! -e "skip-$1" ] || exit 0
[ ! -e "fail-$1" ] || { echo "$1 is broken" >&2; exit 1; }
case $1 in
validate) ! grep unknownKey "$2" ;;
reboot) echo reboot >>calls ;;
restart) echo restart >>calls && ./beaconctl restart && pass restarted ;;
*) exec ./beaconctl "$1" ;;
esac
