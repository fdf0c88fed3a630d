//! Making an agent's OTLP protocol agree with its endpoint.
//!
//! A collector takes gRPC on port 4317 and HTTP on 4318. An agent that speaks the other one sends nothing, and says so
//! only in its own log.

use binnacle_api::{Language, Reason};

use super::job::Job;
use crate::pod::change::env::Env;
use crate::pod::model::{Refusal, Variable, refuse};
use crate::release::Release;

/// A collector's usual port for OTLP over gRPC.
pub const GRPC_PORT: &str = "4317";
/// A collector's usual port for OTLP over HTTP.
pub const HTTP_PORT: &str = "4318";

/// The variable that names the endpoint for all signals.
pub const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const PROTOCOL: &str = "OTEL_EXPORTER_OTLP_PROTOCOL";

/// The variables with which one signal overrides the common ones.
struct Signal {
    exporter: &'static str,
    endpoint: &'static str,
    protocol: &'static str,
}

const TRACES: Signal = Signal {
    exporter: "OTEL_TRACES_EXPORTER",
    endpoint: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    protocol: "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL",
};
const METRICS: Signal = Signal {
    exporter: "OTEL_METRICS_EXPORTER",
    endpoint: "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
    protocol: "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL",
};
const LOGS: Signal = Signal {
    exporter: "OTEL_LOGS_EXPORTER",
    endpoint: "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
    protocol: "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL",
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    Grpc,
    Http,
}

impl Protocol {
    /// The protocol that a variable's endpoint is for, if it is written out and has one of the two ports.
    fn of_endpoint(env: &Env<'_, '_>, variable: &str) -> Option<Self> {
        match port(env.literal(variable)?)? {
            GRPC_PORT => Some(Self::Grpc),
            HTTP_PORT => Some(Self::Http),
            _ => None,
        }
    }

    fn as_variable(self, name: &'static str) -> Variable<'static> {
        Variable::text(name, if self == Self::Grpc { "grpc" } else { "http/protobuf" })
    }
}

/// The port that an endpoint states.
pub fn port(endpoint: &str) -> Option<&str> {
    let address = endpoint.split_once("://").map_or(endpoint, |(_, rest)| rest);
    let (_, port) = address.trim().split('/').next()?.rsplit_once(':')?;
    Some(port)
}

/// Sets the protocol that the endpoints call for, unless the user chose one. An agent that lacks it is refused.
pub fn follow_endpoint(job: &Job<'_, '_>, env: &mut Env<'_, '_>) -> Result<(), Refusal> {
    let is_older_than = |release| job.image_release().is_some_and(|own| own < release);
    let default = match job.language {
        // The Python image leaves gRPC out, as it needs native code. Older .NET agents need the application to have it.
        Language::Python => return require_http(job, env),
        Language::Dotnet if is_older_than(Release::new(1, 11)) => return require_http(job, env),
        Language::Java if is_older_than(Release::new(2, 0)) => Protocol::Grpc,
        Language::Java | Language::Nodejs | Language::Dotnet | Language::Go => Protocol::Http,
        // What an application's own SDK speaks is not known, and the web servers' module reads none of these variables.
        Language::Sdk | Language::ApacheHttpd | Language::Nginx => return Ok(()),
    };
    if env.is_set(PROTOCOL) {
        return Ok(());
    }
    let common = Protocol::of_endpoint(env, ENDPOINT).unwrap_or(default);
    if common != default {
        env.set_default(common.as_variable(PROTOCOL));
    }
    for signal in [TRACES, METRICS, LOGS] {
        let own = Protocol::of_endpoint(env, signal.endpoint).unwrap_or(default);
        if own != common && env.is_set(signal.endpoint) {
            env.set_default(own.as_variable(signal.protocol));
        }
    }
    Ok(())
}

/// Refuses an agent that speaks only HTTP if its spans would go to a port for gRPC.
fn require_http(job: &Job<'_, '_>, env: &Env<'_, '_>) -> Result<(), Refusal> {
    // Another language in the same container may have set the variable too, so `is_set` would not do.
    let is_chosen = |name: &str| env.is_set_by_pod(name) || job.instrumentation_sets(name);
    let uses_otlp = env.literal(TRACES.exporter).is_none_or(|exporters| exporters.contains("otlp"));
    let endpoint = if env.is_set(TRACES.endpoint) { TRACES.endpoint } else { ENDPOINT };
    if is_chosen(PROTOCOL)
        || is_chosen(TRACES.protocol)
        || !uses_otlp
        || Protocol::of_endpoint(env, endpoint) != Some(Protocol::Grpc)
    {
        return Ok(());
    }
    let language = job.language.name();
    let place = if env.is_set_by_pod(endpoint) { "the container".into() } else { format!("spec.{language}.env") };
    let message = format!(
        "the {language} agent speaks only HTTP, and the endpoint's port {GRPC_PORT} is for gRPC; set {endpoint} to one \
         on {HTTP_PORT} in {place}"
    );
    refuse(Reason::ProtocolMismatch, message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::{TestCluster, app_pod};

    #[test]
    fn the_protocol_follows_the_endpoint_s_port() {
        let old_java = "java: {image: 'r/autoinstrumentation-java:1.33.0'}";
        let chosen = "env: [{name: OTEL_EXPORTER_OTLP_PROTOCOL, value: own}]";
        for (language, port, spec, reason, protocol) in [
            ("java", 4317, "", Reason::Injected, Some("grpc")),
            ("java", 4318, "", Reason::Injected, None),
            ("java", 9999, "", Reason::Injected, None),
            ("java", 4318, old_java, Reason::Injected, Some("http/protobuf")),
            ("java", 4317, chosen, Reason::Injected, Some("own")),
            ("python", 4317, "", Reason::ProtocolMismatch, None),
            ("python", 4317, chosen, Reason::Injected, Some("own")),
            ("sdk", 4317, "", Reason::Injected, None),
        ] {
            let cluster =
                TestCluster::with_instrumentation(&format!("exporter: {{endpoint: 'http://c:{port}/'}}, {spec}"));
            let admitted = cluster.admit(app_pod(&format!("inject-{language}: 'true'"), ""));
            assert_eq!(
                (admitted.reason(), admitted.variable(PROTOCOL)),
                (reason, protocol),
                "{language} {port} {spec}"
            );
        }
    }
}
