//! The programs that are known by name to be no application.
//!
//! A name counts only together with the language that the binaries show, so a Python that is named `nginx` is no proxy.

use super::command::{Command, file_name};
use super::language::Language::{self, Dotnet, Go, Java, Native, Nodejs, Python, Ruby};
use super::program::Kind::{self, Database, Launcher, Proxy};
use super::program::Known;

/// A product's language, its kind, its name, and the names that it runs under, with spaces between them.
///
/// Those are executables for Go and native programs, and otherwise scripts, modules, main classes or jars. A name may be
/// followed by a version, and one that ends in `*` by anything.
type Row = (Language, Kind, &'static str, &'static str);

const PROGRAMS: &[Row] = &[
    (Native, Launcher, "shell", "sh ash dash bash zsh ksh mksh fish hush"),
    (Native, Launcher, "init", "tini tini-static docker-init dumb-init catatonit init pause systemd"),
    (Native, Launcher, "supervisor", "s6-* runit runsv runsvdir svlogd multirun monit cron crond jsvc"),
    (Native, Launcher, "wrapper", "su sudo runuser timeout time flock xargs setsid unshare script watch strace make"),
    (Native, Launcher, "package manager", "uv uvx micromamba pixi cargo turbo"),
    (Native, Launcher, "sleep", "sleep"),
    // Erlang's name server is left running beside each virtual machine, and has a socket as an application would.
    (Native, Launcher, "epmd", "epmd"),
    (Native, Launcher, "log reader", "tail tee cat logger rotatelogs cronolog inotifywait"),
    (Go, Launcher, "wrapper", "go dockerize supervisord containerpilot envconsul consul-template supercronic argoexec"),
    (Nodejs, Launcher, "package manager", "npm npm-cli npx npx-cli yarn yarnpkg pnpm pnpx corepack"),
    (Nodejs, Launcher, "supervisor", "PM2 pm2 pm2-runtime pm2-docker nodemon forever concurrently"),
    (Nodejs, Launcher, "wrapper", "cross-env env-cmd dotenv dotenvx npm-run-all run-s run-p"),
    (Python, Launcher, "package manager", "pip pip3 poetry pipenv pdm hatch conda"),
    (Python, Launcher, "supervisor", "supervisord supervisor.supervisord circusd honcho watchmedo my_init patroni"),
    (Ruby, Launcher, "supervisor", "foreman:"),
    (Java, Launcher, "build tool", "org.codehaus.plexus.classworlds.launcher.Launcher org.gradle.* gradle-wrapper"),
    (Java, Launcher, "wrapper", "org.elasticsearch.launcher.CliToolLauncher"),
    (Dotnet, Launcher, "build tool", "run watch dotnet-watch MSBuild VBCSCompiler"),
    (Native, Database, "Redis", "redis-server redis-sentinel redis-check-rdb"),
    (Native, Database, "Valkey", "valkey-server valkey-sentinel valkey-check-rdb"),
    (Native, Database, "KeyDB", "keydb-server"),
    (Native, Database, "Dragonfly", "dragonfly"),
    (Native, Database, "Memcached", "memcached"),
    (Native, Database, "PostgreSQL", "postgres postmaster"),
    (Native, Database, "MySQL", "mysqld"),
    (Native, Database, "MariaDB", "mariadbd"),
    (Native, Database, "MongoDB", "mongod mongos"),
    (Native, Database, "SQL Server", "sqlservr"),
    (Native, Database, "ClickHouse", "clickhouse clickhouse-server clickhouse-keeper"),
    (Native, Database, "ScyllaDB", "scylla"),
    (Native, Database, "Redpanda", "redpanda"),
    (Native, Database, "Mosquitto", "mosquitto"),
    (Native, Database, "Qdrant", "qdrant"),
    (Go, Database, "etcd", "etcd"),
    (Go, Database, "CockroachDB", "cockroach"),
    (Go, Database, "InfluxDB", "influxd"),
    (Go, Database, "MinIO", "minio"),
    (Go, Database, "NATS", "nats-server"),
    (Go, Database, "Prometheus", "prometheus"),
    (Go, Database, "Loki", "loki"),
    (Go, Database, "Tempo", "tempo"),
    (Go, Database, "Jaeger", "jaeger jaeger-* all-in-one-linux"),
    (Java, Database, "Kafka", "kafka.Kafka io.confluent.support.metrics.SupportedKafka"),
    (Java, Database, "ZooKeeper", "org.apache.zookeeper.server.*"),
    (Java, Database, "Elasticsearch", "org.elasticsearch.bootstrap.Elasticsearch"),
    (Java, Database, "OpenSearch", "org.opensearch.bootstrap.OpenSearch"),
    (Java, Database, "Cassandra", "org.apache.cassandra.service.CassandraDaemon"),
    (Java, Database, "Neo4j", "org.neo4j.server.* com.neo4j.server.*"),
    (Java, Database, "ActiveMQ", "activemq org.apache.activemq.artemis.boot.Artemis"),
    (Java, Database, "Pulsar", "org.apache.pulsar.PulsarBrokerStarter org.apache.pulsar.PulsarStandaloneStarter"),
    (Java, Database, "Hazelcast", "com.hazelcast.core.server.HazelcastMemberStarter"),
    (Native, Proxy, "nginx", "nginx nginx-debug openresty"),
    (Native, Proxy, "Apache HTTP Server", "httpd apache2"),
    (Native, Proxy, "Envoy", "envoy"),
    (Native, Proxy, "HAProxy", "haproxy"),
    (Native, Proxy, "Linkerd", "linkerd2-proxy"),
    (Native, Proxy, "Varnish", "varnishd"),
    (Native, Proxy, "Squid", "squid"),
    (Native, Proxy, "PgBouncer", "pgbouncer"),
    (Native, Proxy, "ProxySQL", "proxysql"),
    (Native, Proxy, "Fluent Bit", "fluent-bit"),
    (Native, Proxy, "Vector", "vector"),
    (Go, Proxy, "Istio", "pilot-agent"),
    (Go, Proxy, "Traefik", "traefik"),
    (Go, Proxy, "Caddy", "caddy"),
    (Go, Proxy, "CoreDNS", "coredns"),
    (Go, Proxy, "ingress-nginx", "nginx-ingress-controller"),
    (Go, Proxy, "kube-proxy", "kube-proxy"),
    (Go, Proxy, "kube-rbac-proxy", "kube-rbac-proxy"),
    (Go, Proxy, "OAuth2 Proxy", "oauth2-proxy"),
    (Go, Proxy, "Cloud SQL Auth Proxy", "cloud-sql-proxy cloud_sql_proxy"),
    (Go, Proxy, "OpenTelemetry Collector", "otelcol*"),
    (Go, Proxy, "Grafana Alloy", "alloy"),
    (Go, Proxy, "Filebeat", "filebeat"),
    (Java, Proxy, "Logstash", "org.logstash.Logstash"),
    (Ruby, Proxy, "Fluentd", "fluentd"),
];

/// The products that run on Erlang's virtual machine, by a word in its arguments.
const ERLANG_PROGRAMS: &[(&str, &str)] = &[("rabbit", "RabbitMQ"), ("emqx", "EMQX"), ("couchdb", "CouchDB")];

/// Tells whether a process is a known program.
pub fn find(language: Language, executable: &str, command: &Command) -> Option<Known> {
    match (language, file_name(executable)) {
        (Native, name @ ("busybox" | "toybox" | "coreutils")) => {
            // Where coreutils is one file, as in UBI, `sleep` is a script, and so its path is the target.
            let applet =
                if command.own_name() == name { file_name(command.target(Native)?) } else { command.own_name() };
            // A login shell's name starts with a dash. BusyBox's `httpd` is not Apache's.
            by_name(Native, applet.trim_start_matches('-')).filter(|known| known.kind == Launcher)
        }
        (Native, "beam.smp") => {
            let is_named = |word: &str| command.arguments().any(|argument| file_name(argument) == word);
            let (_, name) = ERLANG_PROGRAMS.iter().find(|(word, _)| is_named(word))?;
            Some(Known { kind: Database, name })
        }
        (Native | Go, name) => by_name(language, name),
        // This is the application's own executable, so the arguments are the application's too.
        (Dotnet, name) if name != "dotnet" => None,
        _ => by_name(language, command.own_name()).or_else(|| {
            let name = file_name(command.target(language)?);
            let endings = [".js", ".cjs", ".mjs", ".jar", ".dll"];
            by_name(language, endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name))
        }),
    }
}

/// The program of a language that runs under a name.
pub fn by_name(language: Language, name: &str) -> Option<Known> {
    let is_version = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let unversioned = name.rsplit_once('-').filter(|(_, end)| is_version(end)).map_or(name, |(start, _)| start);
    let fits = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => pattern == unversioned,
    };
    let (_, kind, name, _) = PROGRAMS.iter().find(|(of, _, _, names)| *of == language && names.split(' ').any(fits))?;
    Some(Known { kind: *kind, name })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_known_by_its_language_and_what_it_runs() {
        for (language, executable, line, expected) in [
            (Native, "/usr/bin/redis-check-rdb", "redis-server~*:6379", Some("Redis")),
            (Python, "/usr/bin/redis-server", "redis-server app.py", None),
            (Native, "/bin/busybox", "/bin/sh -c x", Some("shell")),
            (Native, "/bin/busybox", "busybox sleep 9", Some("sleep")),
            (Native, "/bin/busybox", "httpd -f", None),
            (Native, "/bin/coreutils", "/bin/coreutils --coreutils-prog-shebang=sleep /bin/sleep 9", Some("sleep")),
            (Native, "/erts/beam.smp", "beam.smp -W w -s rabbit boot", Some("RabbitMQ")),
            (Native, "/erts/beam.smp", "beam.smp -root /app", None),
            (Go, "/otelcol-contrib", "/otelcol-contrib", Some("OpenTelemetry Collector")),
            (Go, "/etcd-operator", "/etcd-operator", None),
            (Java, "/jdk/bin/java", "java -cp /libs/kafka.jar kafka.Kafka server.properties", Some("Kafka")),
            (Java, "/jdk/bin/java", "java -cp kafka-clients.jar shop.Main kafka.Kafka", None),
            (Java, "/jdk/bin/java", "java -m es/org.elasticsearch.bootstrap.Elasticsearch", Some("Elasticsearch")),
            (Nodejs, "/bin/node", "npm~run~serve", Some("package manager")),
            (Nodejs, "/bin/node", "node .yarn/releases/yarn-4.5.0.cjs start", Some("package manager")),
            (Nodejs, "/bin/node", "node yarn-shop.js npm", None),
            (Python, "/bin/python3", "python3 /usr/bin/supervisord -n", Some("supervisor")),
            (Dotnet, "/dotnet/dotnet", "dotnet run", Some("build tool")),
            (Dotnet, "/app/Shop", "/app/Shop run", None),
        ] {
            let found = find(language, executable, &Command::from_line(line));
            assert_eq!(found.map(|known| known.name), expected, "{line}");
        }
    }
}
