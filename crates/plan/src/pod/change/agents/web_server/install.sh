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
# The machine that an ELF file is built for.
machine() { od -An -j18 -N2 -tx1 "$1" 2>/dev/null || true; }
# Prints the module's directives. Arguments: those known at admission, the pod's name, and what ends a directive.
# The others are in variables, and may hold anything, so they are quoted here.
directives() {
  printf '%s\n' "$1" | sed "s|<<SID-PLACEHOLDER>>|$2|g"
  for name in $(env | sed -n 's/^BINNACLE_DIRECTIVE_\([A-Za-z0-9_]*\)=.*/\1/p'); do
    value=$(printenv "BINNACLE_DIRECTIVE_$name" | tr -d '\r\n' | sed 's/[\\"]/\\&/g')
    [ -z "$value" ] || printf '%s "%s"%s\n' "$name" "$value" "$3"
  done
}
built_for=$(machine /opt/opentelemetry/sdk_lib/lib/libopentelemetry_webserver_sdk.so)
[ -z "$built_for" ] || [ "$built_for" = "$(machine /bin/sh)" ] || give_up "the module is not built for $(uname -m)"
[ -f "$conf/$2" ] || give_up "$1/$2 does not exist"
cp -R /opt/opentelemetry/* "$agent"
sed "s|__agent_log_dir__|$agent/logs|g" "$agent/conf/opentelemetry_sdk_log4cxx.xml.template" \
  >"$agent/conf/opentelemetry_sdk_log4cxx.xml"
