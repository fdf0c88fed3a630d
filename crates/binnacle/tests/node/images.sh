#!/usr/bin/env bash
# Builds the tests' images: three applications on this machine's runtimes, the real agents laid out as in the
# OpenTelemetry Operator's images, and a collector. Needs a JDK, Maven, Python with pip, Node.js with npm, and a static busybox.
#
#   images.sh OTELCOL FOLDER
set -euo pipefail

java_agent=2.30.0
node_agent=(@opentelemetry/api@1.9.1 @opentelemetry/auto-instrumentations-node@0.78.0)
python_agent=(opentelemetry-{distro,instrumentation-flask,instrumentation-urllib}'==0.65b0' 'opentelemetry-exporter-otlp-proto-http==1.44.0')

here=$(dirname "$(realpath "$0")")
programs=$here/../../../agent/tests/programs
otelcol=$1 out=$2
# shellcheck source=crates/binnacle/tests/node/image-tools.sh
. "$here/image-tools.sh"
exit_if_current "$0" "$here"/apps/* "$programs"/{Work.java,work.js} <<<"$otelcol"

begin
pack busybox
pack pause '"Entrypoint":["/bin/sleep","2147483647"]'

begin
install "$otelcol" "$root/otelcol"
pack otelcol '"User":"10001","Entrypoint":["/otelcol"]'

begin
mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy -DoutputDirectory="$work" \
  -Dartifact="io.opentelemetry.javaagent:opentelemetry-javaagent:$java_agent"
mv "$work/opentelemetry-javaagent-$java_agent.jar" "$root/javaagent.jar"
pack autoinstrumentation-java

begin
pip_install "$root/autoinstrumentation" "${python_agent[@]}"
pack autoinstrumentation-python

begin
npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock --prefix "$root/autoinstrumentation" "${node_agent[@]}"
cp -r "$root/autoinstrumentation/node_modules/@opentelemetry/auto-instrumentations-node/build/src/." "$root/autoinstrumentation"
ln "$root"/autoinstrumentation/{register,autoinstrumentation}.js
pack autoinstrumentation-nodejs

begin
jlink --add-modules java.se,jdk.httpserver,jdk.unsupported,jdk.management --no-header-files --output "$root/jre"
add_libraries "$root"/jre/bin/java "$root"/jre/lib/{server/libjvm,libzip,libnet,libnio,libinstrument,libmanagement}.so
javac -d "$root/app" "$here/apps/Server.java" "$programs/Work.java"
pack java-app '"Entrypoint":["/jre/bin/java","-cp","/app","Server"]'

begin
add_python python3
pip_install "$root$(python3 -c 'import site; print(site.getsitepackages()[0])')" 'flask==3.1.*'
install -D -m 644 -t "$root/app" "$here"/apps/*.py
pack python-app '"Cmd":["python3","/app/server.py"]'

begin
node=$(node -p process.execPath)
install "$node" "$root/bin/node"
add_libraries "$node"
install -D -t "$root/app" "$here/apps/server.js" "$programs/work.js"
pack nodejs-app '"Entrypoint":["node","/app/server.js"]'
