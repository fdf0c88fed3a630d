//! An OpenTelemetryCollector's objects.

use binnacle_api::crds::Kind;
use binnacle_api::json::{compact, fill, into_map, put, read};
use binnacle_api::keys;
use binnacle_api::resources::{Allocator, Collector, CollectorSpec, Mode};
use binnacle_api::schema::conform;
use serde_json::{Value, json};

use super::collector_workload::{self, CONFIG_FILE, MountedConfig};
use super::context::Surroundings;
use super::kinds::{ALLOCATOR, CONFIG_MAP};
use super::parent::Parent;
use super::{allocator_config, exposure, labels, mtls, roles, shared};
use crate::Settings;
use crate::collector::correction::{Correction, CorrectionSet};
use crate::collector::view::AllocatorView;
use crate::collector::{config, defaults, hash};

/// The objects of a collector, in the order in which to apply them. `attached` is the allocator that its label names.
pub fn objects(
    mut collector: Collector,
    attached: Option<&Value>,
    settings: &Settings,
    surroundings: &Surroundings,
    corrections: CorrectionSet<'_>,
) -> Result<Vec<Value>, String> {
    // A sidecar has no workload to render. Admission completes its config when the resource is written.
    if collector.spec.mode != Mode::Sidecar && corrections.contains(Correction::ConfigDefaults) {
        defaults::complete(&mut collector.spec.config.0);
    }
    let spec = &collector.spec;
    let parent = Parent::new(Kind::Collector, &collector.metadata, &spec.common, settings, corrections)?;
    let own_allocator = AllocatorView::of(spec).is_enabled().then(|| own_allocator(&parent, spec));
    let allocator: Option<Allocator> = attached.or(own_allocator.as_ref()).map(read).transpose()?;
    if let Some(allocator) = &allocator {
        mtls::check_cert_manager(allocator, surroundings)?;
    }
    let config = MountedConfig::new(&parent, hash::of_config(&spec.config));

    let mut objects = Vec::from_iter(shared::service_account(&parent));
    objects.push(config_map(&parent, spec, &config.config_map, allocator.as_ref())?);
    if settings.create_rbac {
        objects.extend(roles::objects(&parent, spec));
    }
    objects.extend(own_allocator);
    if spec.mode == Mode::Sidecar {
        objects.extend(exposure::pod_monitor(&parent, spec));
        return Ok(objects);
    }

    let template = collector_workload::template(&parent, spec, config, allocator.as_ref(), surroundings);
    objects.extend(exposure::objects(&parent, spec, &template, surroundings));
    let mut workload = collector_workload::workload(&parent, spec, template);
    if let Some(allocator) = &allocator {
        workload["metadata"]["annotations"][keys::ALLOCATOR_LINK] =
            allocator_config::link_digest(spec, allocator).into();
    }
    objects.push(workload);
    if spec.mode != Mode::DaemonSet {
        objects.push(shared::disruption_budget(&parent));
        objects.extend(collector_workload::autoscaler(&parent, spec));
    }
    Ok(objects)
}

fn config_map(
    parent: &Parent<'_>,
    spec: &CollectorSpec,
    name: &str,
    allocator: Option<&Allocator>,
) -> Result<Value, String> {
    let text = match allocator {
        Some(allocator) => allocator_config::for_collector(spec, allocator)?,
        None => config::text(&spec.config),
    };
    let labels = parent.labels(&parent.main_name());
    Ok(parent.object_with(CONFIG_MAP, name, labels, parent.annotations(), json!({"data": {CONFIG_FILE: text}})))
}

/// The TargetAllocator for `spec.targetAllocator`, as the API server would store it.
fn own_allocator(parent: &Parent<'_>, spec: &CollectorSpec) -> Value {
    let mut fields = into_map(spec.target_allocator.0.clone());
    fields.retain(|field, _| !matches!(field.as_str(), "enabled" | "collectorTargetReloadInterval"));
    let mut fields = Value::from(fields);
    put(&mut fields, "/podAnnotations", json!(spec.common.pod_annotations));
    put(&mut fields, "/networkPolicy", compact(json!({"enabled": spec.common.network_policy.enabled})));
    let mut labels = parent.metadata.labels.clone();
    labels.insert(keys::MANAGED_BY.into(), keys::OPERAND_MANAGER.into());
    let mut annotations = parent.metadata.annotations.clone();
    annotations.retain(|key, _| key != keys::LAST_APPLIED && !labels::is_private_annotation(key));
    let mut allocator =
        parent.object_with(ALLOCATOR, &parent.metadata.name, labels, annotations, json!({"spec": fields}));
    // The OpenTelemetry Operator always wrote these, and the schema fills in defaults only below what is present.
    for pointer in ["/observability/metrics", "/podDnsConfig", "/prometheusCR", "/resources"] {
        fill(&mut allocator["spec"], pointer, json!({}));
    }
    if let Some(schema) = Kind::Allocator.spec_schema(Kind::Allocator.version()) {
        conform(&mut allocator["spec"], schema);
    }
    allocator
}
