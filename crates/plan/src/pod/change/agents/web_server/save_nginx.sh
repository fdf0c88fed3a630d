#!/bin/sh
# Runs in the server's own image. Argument: its config folder.
set -eu
conf=/opt/opentelemetry-webserver/source-conf
cp -Rf "$1/." "$conf"
mkdir -p "$conf/conf.d"
# The agent's container may run as another user.
chmod a+rwx "$conf/conf.d"
banner=$(nginx -v 2>&1) || banner=unknown
echo "${banner##*/}" >"$conf/version.txt"
