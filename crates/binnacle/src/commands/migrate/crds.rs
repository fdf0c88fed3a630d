//! Whether the CRDs can be handed over, and whether resources of kinds that binnacle lacks are in use.

use std::collections::BTreeSet;

use anyhow::Result;
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{Api, Resource};
use serde_json::Value;

use super::resources::title;
use crate::cluster::installation::conversion;
use crate::commands::findings::Topic;
use crate::well_known::CRDS;

/// A kind of another operator that binnacle does not act on.
struct ForeignKind {
    api_version: &'static str,
    plural: &'static str,
    /// What to do about a resource of this kind.
    remedy: &'static str,
}

const CLOUDWATCH: &str = "cloudwatch.aws.amazon.com/v1alpha1";
const KEEP_RUNNING: &str =
    "its pods run on but are no longer reconciled; keep it and its CRD, or deploy them another way";

const FOREIGN_KINDS: [ForeignKind; 5] = [
    ForeignKind {
        api_version: "opentelemetry.io/v1alpha1",
        plural: "clusterobservabilities",
        remedy: "keep the collectors and the Instrumentation that it made, and delete it with --cascade=orphan",
    },
    ForeignKind {
        api_version: CLOUDWATCH,
        plural: "instrumentations",
        remedy: "write it as an opentelemetry.io Instrumentation",
    },
    ForeignKind { api_version: CLOUDWATCH, plural: "amazoncloudwatchagents", remedy: KEEP_RUNNING },
    ForeignKind { api_version: CLOUDWATCH, plural: "dcgmexporters", remedy: KEEP_RUNNING },
    ForeignKind { api_version: CLOUDWATCH, plural: "neuronmonitors", remedy: KEEP_RUNNING },
];

/// Reports each resource of a kind that binnacle does not act on.
pub async fn check_foreign_kinds(api: &Api, topic: &mut Topic) -> Result<String> {
    for ForeignKind { api_version, plural, remedy } in FOREIGN_KINDS {
        for object in api.list(&Resource::new(api_version, plural).path("", ""), "").await? {
            topic.fault(format_args!("binnacle does not act on {} of {api_version}", title(&object)), remedy);
        }
    }
    Ok("there is none of a kind that binnacle lacks".into())
}

/// Reports what would lose resources, or make them unreadable, while the CRDs change hands.
pub async fn check_handover(api: &Api, topic: &mut Topic) -> Result<String> {
    let mut releases = BTreeSet::new();
    for kind in Kind::ALL {
        let crd = api.get(&CRDS.path("", &kind.crd_name())).await?.unwrap_or_default();
        releases.extend(other_helm_release(&crd));
    }
    // The annotation that keeps the CRDs is not enough: `helm uninstall` reads only the release's own manifest.
    for release in releases {
        topic.warn(
            format_args!(
                "Helm release {release} owns the CRDs: while its manifest has them, uninstalling it deletes every collector and Instrumentation"
            ),
            "annotate them with helm.sh/resource-policy=keep, upgrade that release with crds.create=false, and see that `helm get manifest` has none",
        );
    }
    let crd = api.get(&conversion::crd_path()).await?.unwrap_or_default();
    if crd["status"]["storedVersions"].texts().any(|version| version != Kind::Collector.version()) {
        topic.fault(
            "collectors may still be stored as v1alpha1, and could not be listed between the two operators",
            format_args!(
                "`kubectl get otelcol -A -o json | kubectl replace -f -`, then `kubectl patch crd {} --subresource status --type merge -p '{{\"status\":{{\"storedVersions\":[\"v1beta1\"]}}}}'`",
                Kind::Collector.crd_name()
            ),
        );
    }
    Ok(if crd.is_null() { "none is installed" } else { "they can be handed over" }.into())
}

/// The Helm release that owns a CRD which is not binnacle's, as `namespace/name`.
fn other_helm_release(crd: &Value) -> Option<String> {
    if crd["metadata"]["labels"]["app.kubernetes.io/name"] == "binnacle" {
        return None;
    }
    let annotations = &crd["metadata"]["annotations"];
    let name = annotations["meta.helm.sh/release-name"].as_str()?;
    Some(format!("{}/{name}", annotations["meta.helm.sh/release-namespace"].text()))
}
