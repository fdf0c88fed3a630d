//! Pods that injection leaves alone, and the one case in which it takes something away.

use binnacle_api::{Injection, keys};

use crate::pod::model::names::{SIDECAR, SIDECAR_CONFIG};
use crate::pod::model::{Origin, Pod, Request};

/// Why nothing may be injected into this pod, whatever it asks for.
pub fn exemption(pod: &Pod<'_>) -> Option<&'static str> {
    if pod.metadata.annotations.get("kubernetes.io/config.mirror").is_some() {
        Some("this is the mirror of a static pod, which the kubelet runs from its own file")
    } else if pod.spec.containers.is_empty() {
        Some("the pod has no containers")
    } else {
        None
    }
}

/// Whether an opt-out means that a sidecar which the pod already has must go.
pub fn removes_sidecar(opt_out: &Request<'_>, pod: &Pod<'_>) -> bool {
    if opt_out.injection != Injection::Sidecar {
        return false;
    }
    let mut containers = pod.spec.containers.iter().chain(&pod.spec.init_containers);
    let Some(sidecar) = containers.find(|container| container.name == SIDECAR) else { return false };
    // A namespace's opt-out spares a collector that the user wrote into the pod.
    let is_meant = opt_out.by.on == Origin::Pod || sidecar.has_variable(SIDECAR_CONFIG);
    is_meant && !is_collector(pod) && exemption(pod).is_none()
}

/// Whether this is a collector's own pod, which has a container of the sidecar's name too.
fn is_collector(pod: &Pod<'_>) -> bool {
    let labels = &pod.metadata.labels;
    let is_labelled = labels.get("app.kubernetes.io/component") == Some("opentelemetry-collector")
        && labels.get(keys::SIDECAR_INJECTED).is_none();
    is_labelled || pod.spec.containers.iter().all(|container| container.name == SIDECAR)
}

#[cfg(test)]
mod tests {
    use binnacle_api::Reason;

    use crate::pod::tests::{TestCluster, pod};

    #[test]
    fn an_opt_out_removes_only_a_sidecar_that_was_injected() {
        let opt_out = "sidecar.opentelemetry.io/inject: 'false'";
        let injected = "containers: [{name: otc-container, env: [{name: OTEL_CONFIG}]}, {name: app}]";
        let own = "containers: [{name: app}, {name: otc-container}]";
        let read = "containers: [{name: otc-container}, \
        {name: app, env: [{name: A, valueFrom: {resourceFieldRef: {containerName: otc-container}}}]}]";
        for (on_pod, spec, reason) in [
            (opt_out, own, Reason::SidecarRemoved),
            ("", injected, Reason::SidecarRemoved),
            ("", own, Reason::OptedOut),
            (opt_out, "containers: [{name: otc-container}]", Reason::OptedOut),
            ("kubernetes.io/config.mirror: x", injected, Reason::OptedOut),
            (opt_out, read, Reason::PodConflict),
        ] {
            let admitted = TestCluster::new().with_namespace(opt_out, "").admit(pod(on_pod, spec));
            assert_eq!(admitted.reason(), reason, "{on_pod} | {spec}");
            assert_eq!(admitted.container("otc-container").is_null(), reason == Reason::SidecarRemoved);
        }
    }
}
