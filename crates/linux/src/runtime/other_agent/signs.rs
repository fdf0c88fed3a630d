//! The texts that give an agent away. They follow those of the preload library, in `runtimes/other_agents.c`.

const DATADOG: &str = "Datadog";
const NEW_RELIC: &str = "New Relic";
const DYNATRACE: &str = "Dynatrace";
const ELASTIC: &str = "Elastic";
const INSTANA: &str = "Instana";
const SPLUNK: &str = "Splunk";
const APPLICATION_INSIGHTS: &str = "Application Insights";
/// Any agent of OpenTelemetry's that binnacle did not bring.
pub const OPENTELEMETRY: &str = "OpenTelemetry";
/// The SDK in the application. An agent would take its place, and the application's own exporters would fall silent.
pub const SDK: &str = "OpenTelemetry SDK";

/// Starts the name of each folder in which binnacle or the OpenTelemetry Operator puts an agent.
pub const INJECTED_FOLDER: &str = "/otel-auto-instrumentation";

/// Texts, each with the name of its agent.
pub type Signs = &'static [(&'static str, &'static str)];

/// Parts of the name of something that is loaded as an agent.
pub const NAMES: Signs = &[
    ("dd-java-agent", DATADOG),
    ("dd-trace", DATADOG),
    ("ddtrace", DATADOG),
    ("datadog-apm-inject", DATADOG),
    ("/datadog/apm/", DATADOG),
    ("newrelic", NEW_RELIC),
    ("liboneagent", DYNATRACE),
    ("/dynatrace/", DYNATRACE),
    ("elastic-apm", ELASTIC),
    ("appdynamics", "AppDynamics"),
    ("instana", INSTANA),
    ("applicationinsights", APPLICATION_INSIGHTS),
    ("splunk-otel", SPLUNK),
    ("@splunk/otel", SPLUNK),
    ("grafana-opentelemetry", OPENTELEMETRY),
    ("aws-opentelemetry-agent", OPENTELEMETRY),
    ("opentelemetry-javaagent", OPENTELEMETRY),
    ("@opentelemetry/auto-instrumentations-node", OPENTELEMETRY),
    ("opentelemetry-instrument", OPENTELEMETRY),
    ("opentelemetry/instrumentation/auto_instrumentation", OPENTELEMETRY),
    ("OpenTelemetry.AutoInstrumentation", OPENTELEMETRY),
    ("libotelinject", OPENTELEMETRY),
];

/// Parts of the path of a mapped or open file. They are narrow, since a vendor's mere API is no agent.
pub const FILES: Signs = &[
    ("/dd-java-agent", DATADOG),
    ("/datadog/apm/", DATADOG),
    ("/datadog-apm-inject/", DATADOG),
    ("-packages/ddtrace/", DATADOG),
    ("/ddtrace.so", DATADOG),
    ("/Datadog.Trace.ClrProfiler.", DATADOG),
    ("/newrelic.jar", NEW_RELIC),
    ("/newrelic.so", NEW_RELIC),
    ("-packages/newrelic/", NEW_RELIC),
    ("/libNewRelicProfiler.so", NEW_RELIC),
    ("/liboneagent", DYNATRACE),
    ("/elastic-apm-agent", ELASTIC),
    ("/applicationinsights-agent", APPLICATION_INSIGHTS),
    ("/opentelemetry-javaagent.jar", OPENTELEMETRY),
    ("/libotelinject", OPENTELEMETRY),
];

/// Folders in the jar of a Java agent, whose own name may say nothing.
pub const JAR_FOLDERS: Signs = &[
    ("io/opentelemetry/javaagent/", OPENTELEMETRY),
    ("datadog/trace/bootstrap/", DATADOG),
    ("com/newrelic/bootstrap/", NEW_RELIC),
    ("co/elastic/apm/agent/", ELASTIC),
];

/// The packages by which a Node.js application traces itself.
pub const NODEJS_PACKAGES: Signs = &[
    ("dd-trace", DATADOG),
    ("newrelic", NEW_RELIC),
    ("elastic-apm-node", ELASTIC),
    ("@instana/collector", INSTANA),
    ("@splunk/otel", SPLUNK),
    ("@opentelemetry/auto-instrumentations-node", OPENTELEMETRY),
    ("@opentelemetry/sdk-node", SDK),
    ("@opentelemetry/sdk-trace-node", SDK),
];

/// Variables that only an injector sets. A setting such as `DD_TRACE_AGENT_URL` is given to pods with no agent too.
pub const VARIABLES: Signs = &[("DD_INJECTION_ENABLED", DATADOG), ("DT_DYNAMIZER_TARGET_EXE", DYNATRACE)];

/// The agent of the first sign that is present.
pub fn first(signs: Signs, is_present: impl Fn(&str) -> bool) -> Option<&'static str> {
    signs.iter().find(|(sign, _)| is_present(sign)).map(|(_, agent)| *agent)
}

/// The agent that a path or a package's name gives away, unless it is binnacle's own.
pub fn in_path(signs: Signs, path: &str) -> Option<&'static str> {
    first(signs, |sign| path.contains(sign)).filter(|_| !is_ours(path))
}

/// Whether a path or a file URL leads into a volume that binnacle mounts.
pub fn is_ours(path: &str) -> bool {
    let path = path.trim_start_matches("file://");
    [INJECTED_FOLDER, "/binnacle-preload/"].iter().any(|folder| path.starts_with(folder))
}
