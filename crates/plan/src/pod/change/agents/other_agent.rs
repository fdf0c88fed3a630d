//! Finding another agent in a container's `env`, `command` or `args`. Two agents in one process fight over its code.
//!
//! Only what loads an agent counts. A vendor's name in an address or a setting does not.

use binnacle_api::{NoteCode, Reason, keys};

use super::job::Job;
use crate::names::excerpt;
use crate::pod::model::{Container, Draft, Note, Refusal, refuse};

/// Java agents, by the name of their jar without its version.
const JARS: &[&str] = &[
    "dd-java-agent",
    "newrelic",
    "newrelic-agent",
    "opentelemetry-javaagent",
    "grafana-opentelemetry-java",
    "splunk-otel-javaagent",
    "aws-opentelemetry-agent",
    "elastic-apm-agent",
    "elastic-otel-javaagent",
    "applicationinsights-agent",
];
/// Java agents whose jar may have any name. They count anywhere in the path of a `-javaagent` option.
const JAVA_VENDORS: &[&str] = &["dd-java-agent", "newrelic", "opentelemetry-javaagent", "appdynamics", "instana"];
/// The options of Node.js that load a package before the application.
const NODEJS_OPTIONS: &[&str] = &["-r", "--require", "--import", "--loader", "--experimental-loader"];
/// Node.js agents, by the name of their package.
const PACKAGES: &[&str] = &[
    "dd-trace",
    "newrelic",
    "elastic-apm-node",
    "@opentelemetry/auto-instrumentations-node",
    "@splunk/otel",
    "@instana/collector",
];
/// Programs that start an application with an agent, and libraries that load one into every process.
const FILES: &[&str] =
    &["ddtrace-run", "opentelemetry-instrument", "newrelic-admin", "launcher.preload.so", "liboneagentproc.so"];
/// The IDs of .NET profilers, of which a process can have only one.
const PROFILERS: &[(&str, &str)] = &[
    ("{846F5F1C-F9AE-4B07-969E-05C26BC060D8}", "Datadog's profiler"),
    ("{36032161-FFC0-4B61-B559-F6C5D41BAE5A}", "New Relic's profiler"),
];

/// Refuses a container that loads another agent, unless an annotation allows that.
pub fn check(job: &Job<'_, '_>, draft: &mut Draft<'_>) -> Result<(), Refusal> {
    let Some(found) = find(job.original) else { return Ok(()) };
    let message = format!("the container loads another agent: {found}");
    if job.context.switch(keys::ALLOW_OTHER_AGENT)? != Some(true) {
        return refuse(Reason::OtherAgent, message);
    }
    draft.note(Note::new(NoteCode::AgentPresent, message));
    Ok(())
}

/// Names the first agent and where it shows. It quotes no value, which could be a secret.
fn find(container: &Container<'_>) -> Option<String> {
    if let Some(agent) = agent_in(container.command.iter().chain(&container.args).map(|word| &**word)) {
        return Some(format!("{agent} in its command"));
    }
    container.env.iter().find_map(|variable| {
        let value = variable.value()?;
        let agent = if variable.name == "CORECLR_PROFILER" { profiler(value) } else { agent_in([value]) }?;
        Some(format!("{agent} in {}", excerpt(&variable.name)))
    })
}

fn profiler(id: &str) -> Option<&'static str> {
    PROFILERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(id.trim())).map(|(_, name)| *name)
}

/// The first agent that a command line or a value loads. Any of the texts may be a shell's script.
fn agent_in<'t>(texts: impl IntoIterator<Item = &'t str>) -> Option<&'static str> {
    let is_separator = |character: char| character.is_whitespace() || "\"'`=:;,()&|".contains(character);
    let words = texts.into_iter().flat_map(|text| text.split(is_separator)).filter(|word| !word.is_empty());
    let mut previous = "";
    for word in words {
        if let Some(agent) = loaded_by(previous, word) {
            return Some(agent);
        }
        previous = word;
    }
    None
}

/// The agent that a word loads, if the word before it is `previous`.
fn loaded_by(previous: &str, word: &str) -> Option<&'static str> {
    // This is what follows the colon of a URL.
    if word.starts_with("//") && previous != "file" {
        return None;
    }
    let file = word.rsplit('/').next().unwrap_or(word);
    let among = |agents: &[&'static str], is_it: &dyn Fn(&str) -> bool| agents.iter().copied().find(|each| is_it(each));
    if NODEJS_OPTIONS.contains(&previous) || previous == "file" {
        // Other programs have `-r` too, so after that a folder with an agent's name counts only in node_modules.
        let parent = if previous == "-r" { "node_modules/" } else { "/" };
        let paths = || word.match_indices(parent).map(|(at, _)| &word[at + parent.len()..]).chain([word]);
        return among(PACKAGES, &|package| paths().any(|path| is_within(path, package)));
    }
    let by_jar = file.strip_suffix(".jar").and_then(|jar| among(JARS, &|agent| is_release_of(jar, agent)));
    if previous.ends_with("-javaagent") {
        return by_jar.or_else(|| among(JAVA_VENDORS, &|vendor| word.contains(vendor)));
    }
    by_jar.or_else(|| among(FILES, &|agent| file == agent))
}

/// Whether a path is a package, or a file of it.
fn is_within(path: &str, package: &str) -> bool {
    path.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether a jar has an agent's name, alone or followed by a version.
fn is_release_of(jar: &str, agent: &str) -> bool {
    let Some(rest) = jar.strip_prefix(agent) else { return false };
    rest.is_empty() || rest.strip_prefix('-').is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::facts::Kind;
    use crate::pod::tests::{TestCluster, app_pod};

    #[test]
    fn only_what_loads_an_agent_counts() {
        for (text, expected) in [
            ("-Xmx1g -javaagent:/opt/dd-java-agent.jar=a=b", Some("dd-java-agent")),
            ("/opt/dd-java-agent-1.40.0.jar", Some("dd-java-agent")),
            ("-javaagent:/app/newrelic/newrelic.jar", Some("newrelic")),
            ("${OPTS:--javaagent:/opt/appdynamics/javaagent.jar}", Some("appdynamics")),
            ("--require dd-trace/init", Some("dd-trace")),
            ("--require /opt/dd-trace/init.js", Some("dd-trace")),
            ("node -r ./node_modules/dd-trace/init", Some("dd-trace")),
            ("node -r newrelic app.js", Some("newrelic")),
            ("--import=file:///app/node_modules/dd-trace/initialize.mjs", Some("dd-trace")),
            ("-r '@opentelemetry/auto-instrumentations-node/register'", Some(PACKAGES[3])),
            ("cd /app&&exec /venv/bin/ddtrace-run gunicorn", Some("ddtrace-run")),
            ("opentelemetry-instrument python app.py", Some("opentelemetry-instrument")),
            ("/lib/jemalloc.so:/opt/dynatrace/liboneagentproc.so", Some("liboneagentproc.so")),
            ("-javaagent:/opt/jmx_prometheus_javaagent.jar=9404:/etc/jmx.yaml", None),
            ("-cp /lib/newrelic-api.jar:/lib/app.jar", None),
            ("pip install opentelemetry-instrumentation-flask", None),
            ("/agent/opentelemetry/instrumentation/auto_instrumentation", None),
            ("--require /otel-auto-instrumentation-nodejs/autoinstrumentation.js", None),
            ("--require dd-trace-helpers", None),
            ("http://dd-trace:8126", None),
            ("https://repo.example/newrelic.jar", None),
            ("dd-trace", None),
            ("cp -r /etc/newrelic /tmp", None),
        ] {
            assert_eq!(agent_in([text]), expected, "{text}");
        }
    }

    #[test]
    fn it_is_looked_for_in_the_command_and_the_variables() {
        let profiler = |id| format!("env: [{{name: CORECLR_PROFILER, value: '{{{id}}}'}}]");
        for (fields, expected) in [
            ("command: [node, -r], args: [dd-trace/init, app.js]", Some("dd-trace in its command")),
            ("args: [sh, -c, 'exec ddtrace-run app']", Some("ddtrace-run in its command")),
            ("env: [{name: JAVA_OPTS, value: '-javaagent:newrelic.jar'}]", Some("newrelic in JAVA_OPTS")),
            (&profiler("846f5f1c-f9ae-4b07-969e-05c26bc060d8"), Some("Datadog's profiler in CORECLR_PROFILER")),
            (&profiler("918728DD-259F-4A6A-AC2B-B85E1B658318"), None),
        ] {
            let json = crate::pod::tests::yaml(fields).to_string();
            assert_eq!(find(&serde_json::from_str(&json).unwrap()).as_deref(), expected, "{fields}");
        }
    }

    #[test]
    fn an_agent_is_refused_unless_an_annotation_allows_it() {
        for (annotations, reason, is_noted) in [
            ("inject-python: 'true'", Reason::OtherAgent, false),
            ("inject-python: 'true', binnacle.dev/allow-other-agent: 'false'", Reason::OtherAgent, false),
            ("inject-python: 'true', binnacle.dev/allow-other-agent: 'true'", Reason::Injected, true),
            ("inject-python: 'true', binnacle.dev/allow-other-agent: 'yes'", Reason::InvalidAnnotation, false),
            ("inject-sdk: 'true'", Reason::Injected, false),
            ("sidecar.opentelemetry.io/inject: 'true'", Reason::Injected, false),
        ] {
            let cluster = || TestCluster::with_sidecar("").with(Kind::Instrumentation, "shop/main", "spec: {}");
            for cluster in [cluster(), cluster().with_preload()] {
                let admitted = cluster.admit(app_pod(annotations, "command: [ddtrace-run, app]"));
                assert_eq!((admitted.reason(), admitted.has_note(NoteCode::AgentPresent)), (reason, is_noted));
            }
        }
    }
}
