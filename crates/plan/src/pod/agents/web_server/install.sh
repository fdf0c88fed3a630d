#!/bin/sh
# The start of both attach scripts. The saved files may belong to another user, so they are replaced, never edited.
set -eu
agent=/opt/opentelemetry-webserver/agent
conf=/opt/opentelemetry-webserver/source-conf
# Ends well with the config untouched: a server without telemetry is better than none.
give_up() {
  echo "not instrumented: $1" | tee /dev/termination-log || true
  exit 0
}
[ -f "$conf/$2" ] || give_up "$1/$2 does not exist"
cp -R /opt/opentelemetry/* "$agent"
sed "s|__agent_log_dir__|$agent/logs|g" "$agent/conf/opentelemetry_sdk_log4cxx.xml.template" \
  >"$agent/conf/opentelemetry_sdk_log4cxx.xml"
