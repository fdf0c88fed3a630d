#!/bin/sh
# Follows install.sh. Arguments: the config folder as the server sees it, and the main file's name.
# shellcheck disable=SC2154
directives "$OTEL_APACHE_AGENT_CONF" "$APACHE_SERVICE_INSTANCE_ID" '' >"$conf/opentemetry_agent.conf"
include="Include $1/opentemetry_agent.conf"
# Init containers run again when the pod's sandbox is recreated.
grep -qxF "$include" "$conf/$2" && exit 0
{
  cat "$conf/$2"
  printf '\n%s\n' "$include"
} >"$conf/.new"
# So that the copying container, which may be another user, can run again too.
chmod a+w "$conf/.new"
mv -f "$conf/.new" "$conf/$2"
