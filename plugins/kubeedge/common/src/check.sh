# Arguments: the highest use allowed, in percent, then the items to check.
set -eu
limit=$1
shift
for item in "$@"; do
  case $item in
    cpu) used=$({ head -n 1 /proc/stat; sleep 1; head -n 1 /proc/stat; } | awk '
      { sign = NR == 1 ? -1 : 1; idle += sign * ($5 + $6); for (i = 2; i <= 9; i++) all += sign * $i }
      END { print 100 * (1 - idle / all) }') ;;
    mem) used=$(awk '/^MemTotal:/ { all = $2 } /^MemAvailable:/ { free = $2 }
      END { print 100 * (1 - free / all) }' /proc/meminfo) ;;
    disk) used=$(df -Pk / | awk 'NR == 2 { print 100 * $3 / ($3 + $4) }') ;;
  esac
  awk -v item="$item" -v used="$used" -v limit="$limit" 'BEGIN {
    if (used + 0 <= limit + 0) exit 0
    printf "current %s usage is %.2f, which exceeds the maximum allowed usage %.2f", item, used, limit
    exit 1
  }'
done
