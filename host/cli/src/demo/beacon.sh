#!/bin/sh
# The demo's service. It answers each request on its pipe with its version and its health.
set -u
version=@VERSION@
cd "$1" || exit 1

health=ok
if [ "$version" != v1.20.0 ] && grep -q '^legacyMode: true' config.yaml; then
    health='legacyMode is no longer supported'
fi

exec 3<>requests
echo $$ >pid.new && mv pid.new pid
while read -r reply <&3; do
    echo "$version $health" >"$reply.new" && mv "$reply.new" "$reply"
done
