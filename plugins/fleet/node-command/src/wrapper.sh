# Runs a program, and writes its exit code and the end of its output to a file, as JSON.
# Arguments: the file, the exit codes that skip the node, the program and its own arguments.
file=$1 skips=$2
shift 2
for tool in tee tail tr sed; do
  command -v "$tool" >/dev/null || { echo "the image has no $tool, so the script did not run" >"$file"; exit 127; }
done

# Escapes can double the text, and a termination message holds 4096 bytes.
as_json() {
  export LC_ALL=C
  tail -c 2000 | tr -d '\000\r' | tr '\001-\010\013-\037' '[?*]' |
    sed -e 's/[\\"]/\\&/g' -e "s/$(printf '\t')/\\\\t/g" -e 's/$/\\n/' | tr -d '\n'
}

run() {
  # Only the program is to stop, so that what it says on its way out is kept.
  trap '' TERM
  # The code comes first, because tail prints nothing before its input has ended.
  result=$({ { (trap - TERM && exec "$@" 2>&1 3>&- 4>&-); echo "$?:" >&4; } | tee -a /dev/fd/3 | as_json; } 4>&1)
  code=${result%%:*} printed=${result#*:} skip=
  case " $skips " in *" $code "*) skip=",\"skip\":\"the check exited with code $code\"" ;; esac
  printf '{"exitCode":%s%s,"printed":"%s"}' "$code" "$skip" "${printed#?}" >"$file"
  [ -n "$skip" ] || exit "$code"
}

run "$@" 3>&1 &
runner=$!
trap 'trap "" TERM; kill 0; wait "$runner"; exit "$?"' TERM
wait "$runner"
