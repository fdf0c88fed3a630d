//! The operator has published its settings, and enough of its replicas are ready.

use super::installation::{Installation, REINSTALL, name_of};
use crate::commands::findings::Topic;

/// Checks the topic `operator`.
pub fn check(installation: &Installation, topic: &mut Topic) -> String {
    let logs = installation.log_command();
    if let Err(cause) = &installation.settings {
        let restart = format!("`kubectl -n {} rollout restart deployment`", installation.injector.namespace());
        topic.fault(cause, format_args!("the operator writes it when it starts: {restart}, or see {logs}"));
    }
    let Some((namespace, service)) = installation.injector.service() else {
        return "it runs outside the cluster".into();
    };
    let Some(deployment) = &installation.deployment else {
        topic.fault(format_args!("no Deployment stands behind Service {namespace}/{service}"), REINSTALL);
        return String::new();
    };
    let desired = deployment["spec"]["replicas"].as_i64().unwrap_or(0);
    let ready = deployment["status"]["readyReplicas"].as_i64().unwrap_or(0);
    let unavailable = deployment["status"]["unavailableReplicas"].as_i64().unwrap_or(0);
    let state = format!("{ready} of {desired} replicas of Deployment {namespace}/{} are ready", name_of(deployment));
    let investigate = format!("see `kubectl -n {namespace} describe pods` and {logs}");
    if desired == 0 {
        topic
            .fault(format_args!("{state}, so pods start uninstrumented"), "scale it up, then run `binnacle repair -A`");
    } else if ready == 0 {
        topic.fault(format_args!("{state}, so pods start uninstrumented"), investigate);
    } else if ready < desired {
        topic.warn(&state, investigate);
    } else if unavailable > 0 {
        topic.warn(format_args!("{state}, and a new one is not"), investigate);
    } else if desired == 1 {
        topic.warn(format_args!("{state}; pods are missed while it restarts"), "set replicas to 2");
    }
    state
}
