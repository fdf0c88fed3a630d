//! The webhook that annotates namespaces and workloads as they are written.

use std::time::Duration;

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use binnacle_plan::annotate::{self, Around, Edit, Rules, Services};
use binnacle_plan::{RolloutKind, Settings};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::namespace;
use crate::operator::webhooks::{Reply, Review};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

/// Answers the webhook. Whatever happens, it admits the object.
pub async fn admit(api: &Api, settings: &Settings, review: &Review<'_>) -> Reply {
    let mut reply = Reply::default();
    let (Some(rules), Some(object)) = (Rules::of(settings), parse(review.object)) else { return reply };
    let kind = object["kind"].text();
    let namespace = &*review.namespace;
    let edit = if kind == "Namespace" {
        rules.namespace(&object)
    } else if let Some(kind) = RolloutKind::named(kind)
        && settings.scope.contains(namespace)
    {
        let found = look_up(api, rules, namespace).await;
        let old = parse(review.old_object);
        match found {
            Ok((annotations, services)) => {
                let around = Around { namespace, annotations: &annotations, services: &services };
                rules.workload(kind, &object, old.as_ref(), &around)
            }
            Err(error) => {
                tracing::warn!(namespace, %error, "a workload keeps its annotations, since its namespace was not read");
                reply.warnings.push(format!("auto-annotation was skipped: {error}"));
                annotate::restore_stored_pairs(&object, old.as_ref())
            }
        }
    } else {
        return reply;
    };
    reply.patch = json_patch_for(&object, &edit);
    reply
}

fn parse(object: Option<&RawValue>) -> Option<Value> {
    serde_json::from_str(object?.get()).ok().filter(Value::is_object)
}

/// A namespace's annotations and Services, fetched together within one timeout.
async fn look_up(api: &Api, rules: Rules<'_>, name: &str) -> Result<(Value, Services)> {
    let both = async { tokio::try_join!(namespace::get(api, name), namespace::services(api, rules, name)) };
    let (namespace, services) = timeout(LOOKUP_TIMEOUT, both).await??;
    Ok((namespace.unwrap_or_default()["metadata"]["annotations"].clone(), services))
}

/// The JSON patch that makes an edit, unless that changes nothing.
fn json_patch_for(object: &Value, edit: &Edit) -> Option<Vec<u8>> {
    let mut edited = object.clone();
    annotate::apply(&mut edited, edit);
    if edited == *object {
        return None;
    }
    serde_json::to_vec(&json_patch::diff(object, &edited)).ok()
}
