//! The CRDs exist, are this release's, and convert.

use anyhow::Result;
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use serde_json::Value;

use super::installation::{Installation, REINSTALL, name_of};
use crate::cluster::installation::conversion;
use crate::commands::findings::Topic;
use crate::well_known::CRDS;

/// The annotation that asks cert-manager to write an object's CA bundle.
const CA_INJECTION: &str = "cert-manager.io/inject-ca-from";

/// Checks the topic `crds`. They outlive an installation, so it runs even if there is none.
pub async fn check(api: &Api, installation: Option<&Installation>, topic: &mut Topic) -> Result<String> {
    let required = required_crds(installation);
    for ours in &required {
        let name = name_of(ours);
        let Some(live) = api.get(&CRDS.path_of(ours)).await? else {
            let remedy = if installation.is_some() { REINSTALL } else { "install binnacle" };
            topic.fault(format_args!("the CRD {name} is missing"), remedy);
            continue;
        };
        if !is_established(&live) {
            topic.fault(
                format_args!("the CRD {name} is not established"),
                format_args!("see `kubectl describe crd {name}`"),
            );
        } else if !stores_all_fields(&live, ours) {
            let version = env!("CARGO_PKG_VERSION");
            topic.fault(
                format_args!("the CRD {name} lacks fields of binnacle {version}, so they are dropped"),
                "upgrade the chart with crds.install=true, or use the `binnacle` command of the installed release",
            );
        }
        if name == Kind::Collector.crd_name() {
            match installation {
                Some(installation) => check_conversion(&live, installation, topic),
                None => check_leftover_conversion(&live, topic),
            }
        }
    }
    Ok(format!("all {} are established and have this release's fields", required.len()))
}

/// This release's CRDs. An operator with an Instrumentation in its config file can do without that kind.
fn required_crds(installation: Option<&Installation>) -> Vec<Value> {
    let settings = installation.and_then(|installation| installation.settings.as_ref().ok());
    let has_inline = settings.is_some_and(|settings| settings.inline_instrumentation.is_some());
    let kinds = Kind::ALL.into_iter().filter(|kind| *kind != Kind::Instrumentation || !has_inline);
    kinds.map(|kind| kind.crd(None)).chain(binnacle_api::crds::own()).collect()
}

fn is_established(crd: &Value) -> bool {
    crd["status"]["conditions"].items().iter().any(|each| each["type"] == "Established" && each["status"] == "True")
}

fn stored_version(crd: &Value) -> &Value {
    crd["spec"]["versions"].items().iter().find(|version| version["storage"] == true).unwrap_or(&Value::Null)
}

/// Whether the live CRD stores the same version as ours, with every field. The API server prunes what a schema lacks.
fn stores_all_fields(live_crd: &Value, our_crd: &Value) -> bool {
    let live = stored_version(live_crd);
    let ours = stored_version(our_crd);
    live["name"] == ours["name"] && has_fields(&live["schema"]["openAPIV3Schema"], &ours["schema"]["openAPIV3Schema"])
}

/// Whether the schema `live` has every field of `ours`, at any depth.
fn has_fields(live: &Value, ours: &Value) -> bool {
    let has_inner = |key: &str| !ours[key].is_object() || has_fields(&live[key], &ours[key]);
    let has_property =
        |name: &str, ours: &Value| live["properties"].get(name).is_some_and(|live| has_fields(live, ours));
    has_inner("items")
        && has_inner("additionalProperties")
        && ours["properties"].fields().all(|(name, schema)| has_property(name, schema))
}

/// Warns if the collector's CRD still calls an installation that is gone.
fn check_leftover_conversion(crd: &Value, topic: &mut Topic) {
    let was_ours = crd["metadata"]["annotations"][conversion::SERVICE_ANNOTATION].is_string();
    if was_ours && !conversion::client(crd).is_null() {
        topic.warn(
            format_args!("the CRD {} still has a conversion webhook", name_of(crd)),
            "if binnacle is to stay uninstalled, run `binnacle detach`",
        );
    }
}

/// Checks that the collector's CRD calls this installation to convert, and trusts its certificate.
fn check_conversion(crd: &Value, installation: &Installation, topic: &mut Topic) {
    let Some((namespace, service)) = installation.injector.service() else { return };
    let name = name_of(crd);
    let client = conversion::client(crd);
    let is_meant_for_us = conversion::is_meant_for(crd, namespace, service);
    let operator_sets_it = format!("a running operator sets it; see {}", installation.log_command());
    if client.is_null() {
        if serves_old_version(crd) {
            topic.fault(format_args!("the CRD {name} serves v1alpha1 with no conversion webhook"), operator_sets_it);
        }
    } else if !conversion::points_at(crd, namespace, service) {
        let theirs = format!("{}/{}", client["service"]["namespace"].text(), client["service"]["name"].text());
        let message = format!("the CRD {name} is converted by Service {theirs}, not by this installation");
        if is_meant_for_us {
            topic.fault(message, operator_sets_it);
        } else {
            topic.warn(message, "before that operator goes, upgrade this chart with crds.install=true");
        }
    } else if client["caBundle"] != installation.injector.pod_webhook()["clientConfig"]["caBundle"] {
        topic.fault(format_args!("the CRD {name} has another CA bundle than the webhooks"), operator_sets_it);
    }

    let operator_writes_bundle = is_meant_for_us && installation.flag("webhook-configuration").is_some();
    // The OpenTelemetry Operator's chart writes `none` when it does without cert-manager.
    let source = crd["metadata"]["annotations"][CA_INJECTION].text();
    if operator_writes_bundle && !matches!(source, "" | "none") {
        topic.fault(
            format_args!("cert-manager is asked to write the CA bundle of the CRD {name} too, from {source}"),
            format_args!("`kubectl annotate crd {name} {CA_INJECTION}-`"),
        );
    }
}

fn serves_old_version(crd: &Value) -> bool {
    crd["spec"]["versions"].items().iter().any(|each| each["storage"] != true && each["served"] == true)
}
