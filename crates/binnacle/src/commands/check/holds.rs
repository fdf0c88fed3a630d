//! No injection is withheld.

use anyhow::Result;
use binnacle_api::hold::Spec;
use binnacle_daemon::api::Api;

use super::installation::Installation;
use crate::cluster::holds;
use crate::commands::findings::Topic;

/// How many holds are described before the rest are only counted.
const MAX_SHOWN: usize = 5;

/// Checks the topic `holds`. A hold is a sound installation at work, so it is only a warning.
pub async fn check(api: &Api, installation: &Installation, topic: &mut Topic) -> Result<String> {
    let holds = match holds::list(api).await {
        Ok(holds) => holds,
        Err(error) => {
            topic.warn(format_args!("they were not read: {error}"), "run this as a user who may list them");
            return Ok(String::new());
        }
    };
    let scope = installation.settings.as_ref().map(|settings| &settings.scope).ok();
    let is_in_scope = |spec: &&Spec| match (scope, &spec.workload) {
        (Some(scope), Some(workload)) => scope.contains(&workload.namespace),
        _ => true,
    };
    let in_force: Vec<&Spec> =
        holds.iter().map(|hold| &hold.spec).filter(|spec| spec.is_in_force()).filter(is_in_scope).collect();
    for spec in in_force.iter().take(MAX_SHOWN) {
        topic.warn(describe(spec), spec.remedy());
    }
    if in_force.len() > MAX_SHOWN {
        topic.warn(format_args!("{} more are in force", in_force.len() - MAX_SHOWN), "see `binnacle status -A`");
    }
    Ok("no injection is withheld".into())
}

fn describe(spec: &Spec) -> String {
    let from = match &spec.workload {
        Some(workload) => format!("{} {}/{}", workload.kind, workload.namespace, workload.name),
        None => "all workloads that are yet to get it".into(),
    };
    format!("{} is withheld from {from}, after {} with {}", spec.injection, spec.cause.name(), spec.image)
}
