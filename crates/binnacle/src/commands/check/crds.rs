//! The CRDs exist, are this release's, and convert.

use anyhow::Result;
use binnacle_api::crds::Kind;
use binnacle_api::json::{Lenient, contains};
use binnacle_daemon::api::Api;
use serde_json::Value;

use super::{REINSTALL, Subject, Topic};
use crate::cluster::installation::{CRDS, conversion};

const CA_INJECTION: &str = "cert-manager.io/inject-ca-from";

fn stored_version(crd: &Value) -> &Value {
    crd["spec"]["versions"].items().iter().find(|version| version["storage"] == true).unwrap_or(&Value::Null)
}

/// Whether `live` has every field of `ours`. The API server prunes what a schema lacks.
fn has_fields(live: &Value, ours: &Value) -> bool {
    let has_inner = |key: &str| !ours[key].is_object() || has_fields(&live[key], &ours[key]);
    has_inner("items")
        && has_inner("additionalProperties")
        && ours["properties"]
            .fields()
            .all(|(name, field)| live["properties"].get(name).is_some_and(|live| has_fields(live, field)))
}

pub async fn check(api: &Api, subject: Option<&Subject<'_>>, topic: &mut Topic) -> Result<String> {
    let has_inline = subject
        .is_some_and(|subject| subject.settings.as_ref().is_ok_and(|each| each.inline_instrumentation.is_some()));
    let kinds = Kind::ALL.into_iter().filter(|kind| *kind != Kind::Instrumentation || !has_inline);
    let wanted: Vec<Value> = kinds.map(|kind| kind.crd(None)).chain(binnacle_api::crds::own()).collect();
    for ours in &wanted {
        let name = ours["metadata"]["name"].text();
        let Some(live) = api.get(&CRDS.path_of(ours)).await? else {
            topic.fault(
                format_args!("the CRD {name} is missing"),
                if subject.is_some() { REINSTALL } else { "install binnacle" },
            );
            continue;
        };
        let established = serde_json::json!({"type": "Established", "status": "True"});
        let schema = |crd| &stored_version(crd)["schema"]["openAPIV3Schema"];
        if !live["status"]["conditions"].items().iter().any(|condition| contains(condition, &established)) {
            topic.fault(
                format_args!("the CRD {name} is not established"),
                format_args!("see `kubectl describe crd {name}`"),
            );
        } else if stored_version(&live)["name"] != stored_version(ours)["name"]
            || !has_fields(schema(&live), schema(ours))
        {
            topic.fault(
                format_args!(
                    "the CRD {name} lacks fields of binnacle {}, so they are dropped",
                    env!("CARGO_PKG_VERSION")
                ),
                "upgrade the chart with crds.install=true, or use the `binnacle` command of the installed release",
            );
        }
        if name == Kind::Collector.crd_name() {
            check_conversion(&live, subject, topic);
        }
    }
    Ok(format!("all {} are established and have this release's fields", wanted.len()))
}

fn check_conversion(crd: &Value, subject: Option<&Subject<'_>>, topic: &mut Topic) {
    let (name, client) = (crd["metadata"]["name"].text(), conversion::client(crd));
    let Some(subject) = subject else {
        if crd["metadata"]["annotations"][conversion::SERVICE_ANNOTATION].is_string() && !client.is_null() {
            topic.warn(
                format_args!("the CRD {name} still has a conversion webhook"),
                "if binnacle is to stay uninstalled, run `binnacle detach`",
            );
        }
        return;
    };
    let Some((namespace, service)) = subject.ours.service() else { return };
    let serves_old =
        crd["spec"]["versions"].items().iter().any(|each| each["storage"] != true && each["served"] == true);
    let theirs = format!("{}/{}", client["service"]["namespace"].text(), client["service"]["name"].text());
    let is_meant = conversion::is_meant_for(crd, namespace, service);
    if client.is_null() && serves_old {
        topic.fault(
            format_args!("the CRD {name} serves v1alpha1 with no conversion webhook"),
            format_args!("a running operator sets it; see {}", subject.logs()),
        );
    } else if !client.is_null() && !conversion::points_at(crd, namespace, service) {
        let message = format!("the CRD {name} is converted by Service {theirs}, not by this installation");
        if is_meant {
            topic.fault(message, format_args!("a running operator sets it; see {}", subject.logs()));
        } else {
            topic.warn(message, "before that operator goes, upgrade this chart with crds.install=true");
        }
    } else if !client.is_null() && client["caBundle"] != subject.ours.pod_webhook()["clientConfig"]["caBundle"] {
        topic.fault(
            format_args!("the CRD {name} has another CA bundle than the webhooks"),
            format_args!("a running operator sets it; see {}", subject.logs()),
        );
    }
    // The OpenTelemetry Operator's chart writes `none` when it does without cert-manager.
    let source = crd["metadata"]["annotations"][CA_INJECTION].text();
    if is_meant && subject.flag("webhook-configuration").is_some() && !matches!(source, "" | "none") {
        topic.fault(
            format_args!("cert-manager is asked to write the CA bundle of the CRD {name} too, from {source}"),
            format_args!("`kubectl annotate crd {name} {CA_INJECTION}-`"),
        );
    }
}
