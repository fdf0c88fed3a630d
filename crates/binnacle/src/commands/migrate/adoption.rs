//! Whether binnacle could adopt the workloads and roles of collectors, allocators and bridges without changing them.

use std::collections::HashMap;

use anyhow::Result;
use binnacle_api::crds::Kind;
use binnacle_daemon::api::{Api, MANAGER, Resource};
use binnacle_plan::collector::correction::CorrectionSet;
use binnacle_plan::collector::upgrade;
use binnacle_plan::collector::view::ResourceView;
use binnacle_plan::reconcile::deferral::{self, Render};
use binnacle_plan::reconcile::grant;
use binnacle_plan::render::kinds::{self, ChildKind};
use binnacle_plan::render::{self, Rendered, ResourceList, Surroundings};
use binnacle_plan::{Settings, migrate};
use serde_json::Value;

use super::resources::{Resources, title};
use crate::commands::findings::Topic;
use crate::well_known::NAMESPACES;

/// Renders each managed resource as the controller would, and compares the result with what runs.
pub async fn check(api: &Api, resources: &Resources, settings: &Settings, topic: &mut Topic) -> Result<String> {
    let mut by_namespace: HashMap<&str, ResourceList<'_>> = HashMap::new();
    for (kind, resource) in &resources.all {
        by_namespace.entry(ResourceView(resource).namespace()).or_default().push(*kind, resource);
    }
    let is_openshift = api.get(&Resource::new(kinds::ROUTE.api_version, "").group_path()).await?.is_some();
    let mut compared = 0;
    for (kind, resource) in resources.all.iter().filter(|(_, each)| !ResourceView(each).is_unmanaged()) {
        let namespace = ResourceView(resource).namespace();
        let mut surroundings = Surroundings::default();
        if is_openshift {
            let found = api.get(&NAMESPACES.path("", namespace)).await?;
            surroundings.fs_group = found.as_ref().and_then(Surroundings::openshift_group);
        }
        let upgraded = if *kind == Kind::Collector { upgrade::upgraded(resource) } else { None };
        let current = upgraded.as_ref().unwrap_or(resource);
        let render = |corrections: CorrectionSet<'_>| {
            render::render_with(corrections, *kind, current, &by_namespace[namespace], settings, &surroundings)
        };
        match render(CorrectionSet::FULL) {
            Ok(mut corrected) => {
                if corrected.workload().is_some() {
                    compared += 1;
                }
                compare_workload(api, resource, &render, &corrected, topic).await?;
                compare_rights(api, resource, &mut corrected, topic).await?;
            }
            Err(error) => {
                topic.fault(
                    format_args!("{} would not be reconciled: {error}", title(resource)),
                    "correct the resource",
                );
            }
        }
    }
    Ok(format!("all {compared} workloads would be adopted without a restart"))
}

/// The live counterpart of a rendered object, or null.
async fn live(api: &Api, object: Option<&Value>) -> Result<Value> {
    let Some(object) = object else { return Ok(Value::Null) };
    let Some(kind) = ChildKind::of(object) else { return Ok(Value::Null) };
    Ok(api.get(&Resource::new(kind.api_version, kind.plural).path_of(object)).await?.unwrap_or_default())
}

/// Says whether a resource's pods would restart, and if not, which corrections would wait.
async fn compare_workload(
    api: &Api,
    resource: &Value,
    render: &Render<'_>,
    corrected: &Rendered,
    topic: &mut Topic,
) -> Result<()> {
    let Some(workload) = corrected.workload() else { return Ok(()) };
    let name = title(workload);
    let live = live(api, Some(workload)).await?;
    if live.is_null() {
        topic.fault(
            format_args!("{name} does not exist and would be created"),
            format_args!("see why {} has none", title(resource)),
        );
        return Ok(());
    }
    let deferred = deferral::defer(render, corrected, &live, MANAGER).map_err(anyhow::Error::msg)?;
    let applied = deferred.as_ref().and_then(|deferred| deferred.rendered.workload()).unwrap_or(workload);
    let changes = migrate::restarting_changes(applied, &live);
    if !changes.is_empty() {
        topic.fault(
            format_args!("{name} would restart, for {}", changes.join(", ")),
            format_args!(
                "accept one rollout, or first upgrade the other operator to {}",
                binnacle_plan::OPERAND_VERSION
            ),
        );
    } else if let Some(deferred) = deferred {
        topic.warn(
            format_args!("{name}: {}", deferred.notices.join("; ")),
            "nothing; to have them sooner, run `kubectl rollout restart` on it once binnacle has taken over",
        );
    }
    Ok(())
}

/// Names the rights that a collector needs and its role lacks.
async fn compare_rights(api: &Api, resource: &Value, rendered: &mut Rendered, topic: &mut Topic) -> Result<()> {
    let role = live(api, rendered.find(kinds::CLUSTER_ROLE)).await?;
    let binding = live(api, rendered.find(kinds::CLUSTER_ROLE_BINDING)).await?;
    if let Some(notice) = grant::withhold(rendered, &role, &binding) {
        topic.warn(format_args!("{}: {notice}", title(resource)), "do so once binnacle has taken over");
    }
    Ok(())
}
