#!/bin/sh
# Follows install.sh. Arguments: the config folder as the server sees it, the main file's name, and the
# folder in it for the module's directives.
# shellcheck disable=SC2154
read -r version _ <"$conf/version.txt"
module=$agent/WebServerModule/Nginx/$version/ngx_http_opentelemetry_module.so
[ -f "$module" ] || give_up "the agent has no module for nginx $version"
directives "$OTEL_NGINX_AGENT_CONF" "$OTEL_NGINX_SERVICE_INSTANCE_ID" ';' >"$conf/$3/opentelemetry_agent.conf"
# Init containers run again when the pod's sandbox is recreated.
grep -qF "$module" "$conf/$2" && exit 0
{
  printf 'env OTEL_RESOURCE_ATTRIBUTES;\nload_module %s;\n' "$module"
  if [ "$3" = conf.d ]; then
    cat "$conf/$2"
  else
    sed "s|^[[:space:]]*http[[:space:]]*{|& include $1/opentelemetry_agent.conf;|" "$conf/$2"
  fi
} >"$conf/.new"
mv -f "$conf/.new" "$conf/$2"
