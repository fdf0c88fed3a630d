//! The check at writing, compared with the API server for one value of one field at a time.

use binnacle_api::crds::Kind;
use binnacle_api::schema;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::admit;
use super::draw::{Drawer, Field};
use super::shapes::{AT_ONCE, COLLECTORS, POD, REFERRED, SIDECAR, has_slip, pod_of, resource, setting};
use crate::support::{Lenient, as_text, objects, output, yaml};
use crate::*;

/// Fields that the API server drops, because their feature gates are closed or they are newer than it is.
const DROPPED: &[&str] = &["clusterTrustBundle", "podCertificate", "restartPolicyRules", "stopSignal"];

/// Whether the check at writing is known to refuse more of this field than a default API server does.
fn is_checked_more_strictly(field: &Field) -> bool {
    let is_dropped = field.is_under(DROPPED)
        || field.path.starts_with(&["volumes", "#", "image"])
        || field.path == ["initContainers", "#", "restartPolicy"];
    // An amount that has no effect must be zero or more all the same.
    is_dropped || field.path.ends_with(&["volumeClaimTemplate", "spec", "resources", "limits", "*"])
}

/// A sidecar with one field set, and a pod that has the sidecar's init containers and volumes as its own.
struct Variant {
    title: String,
    sidecar: Value,
    by_hand: Value,
    is_excused: bool,
}

/// Each good value and each slip of each field of a container and a volume. All other rules are among theirs.
fn variants() -> Vec<Variant> {
    let mut drawer = Drawer::new(setting("BINNACLE_SEED", 1) as u64, 0);
    let mut variants = Vec::new();
    for field in COLLECTORS.fields.iter().filter(|field| matches!(field.path[0], "initContainers" | "volumes")) {
        for value in [drawer.good_values(field), drawer.slips(field)].concat() {
            let title = format!("{} = {value}", field.path.join("."));
            let mut spec = yaml(SIDECAR);
            if field.path.len() > 1 {
                spec["initContainers"] = yaml("[{name: prepare, image: busybox, restartPolicy: Always}]");
            }
            drawer.set(&mut spec, COLLECTORS.schema, field, value);
            if !schema::conform(&mut spec, COLLECTORS.schema).errors.is_empty() {
                continue;
            }
            let mut by_hand = yaml(POD);
            by_hand["initContainers"] = spec["initContainers"].clone();
            by_hand["volumes"] = [by_hand["volumes"].items(), spec["volumes"].items()].concat().into();
            variants.push(Variant {
                title,
                is_excused: is_checked_more_strictly(field) || by_hand["initContainers"][0]["name"] == "otc-container",
                sidecar: resource(Kind::Collector, "default", &format!("variant-{}", variants.len()), spec),
                by_hand: pod_of("default", json!({}), by_hand),
            });
        }
    }
    variants
}

#[tokio::test]
async fn the_check_at_writing_refuses_what_kubernetes_refuses_and_no_more() {
    let plane = ControlPlane::start().await.unwrap();
    let (refused, accepted): (Vec<_>, Vec<_>) =
        variants().into_iter().partition(|variant| has_slip(Kind::Collector, &variant.sidecar));
    let mut wrong = Vec::new();

    let refused: Vec<&Variant> = refused.iter().filter(|variant| !variant.is_excused).collect();
    let mut verdicts = stream::iter(&refused).map(|variant| admit(&plane, &variant.by_hand)).buffered(AT_ONCE);
    for variant in &refused {
        if verdicts.next().await.unwrap().is_ok() {
            wrong.push(format!("{} is refused, but Kubernetes accepts it", variant.title));
        }
    }

    let mut input = objects(REFERRED);
    for Variant { sidecar, .. } in &accepted {
        let annotations = json!({"sidecar.opentelemetry.io/inject": sidecar["metadata"]["name"]});
        input.extend([sidecar.clone(), pod_of("default", annotations, yaml(POD))]);
    }
    let pods =
        objects(&output("inject -f - -o json", &as_text(&input))).into_iter().filter(|each| each["kind"] == "Pod");
    let is_injected = |(_, pod): &(&Variant, Value)| pod["spec"] != yaml(POD);
    let injected: Vec<(&Variant, Value)> = accepted.iter().zip(pods).filter(is_injected).collect();
    let mut verdicts = stream::iter(&injected).map(|(_, pod)| admit(&plane, pod)).buffered(AT_ONCE);
    for (variant, _) in &injected {
        if let Err(error) = verdicts.next().await.unwrap() {
            wrong.push(format!("{} is injected, but {error}", variant.title));
        }
    }

    println!("{} refused, {} accepted, {} injected", refused.len(), accepted.len(), injected.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(refused.len() > 400 && injected.len() * 10 > accepted.len() * 8);
}
