//! CPU and memory for added containers: the pod keeps its QoS class, and passes quotas and LimitRanges as before.
//!
//! Each resource is chosen by itself. What the user set is never changed. For the rest there is a preferred amount,
//! and a few fallbacks for a namespace that does not allow it. If none is allowed, the injection is refused.

mod allowed;
mod candidates;
mod demand;

use std::collections::BTreeSet;

use binnacle_api::json::{Lenient, into_map};
use binnacle_api::{NoteCode, Reason};
use serde_json::Value;

use self::demand::Demand;
use crate::pod::gather::ResourceRules;
use crate::pod::model::amount::{Amount, CPU, MEMORY, Qos, quantity};
use crate::pod::model::{Container, Defaults, Draft, Note, Place, Refusal, refuse};

/// Completes the resources of a container that goes to `place`, and raises the pod's own requests if they must follow.
pub fn fit(
    rules: &ResourceRules<'_>,
    draft: &mut Draft<'_>,
    container: &mut Container<'_>,
    place: Place,
    defaults: Defaults,
) -> Result<(), Refusal> {
    let explicit = container.resources.clone();
    let stated = explicit["requests"].fields().chain(explicit["limits"].fields()).map(|(name, _)| name.as_str());
    let names: BTreeSet<&str> = stated.chain(rules.ranges.defaulted_names()).chain([CPU, MEMORY]).collect();
    for name in names {
        let demand = Demand::new(rules, name, &explicit, defaults, draft, container, place);
        let chosen = choose(&demand, &container.name, &mut draft.notes)?;
        if let (None, Some(limit)) = (demand.fixed.limit, chosen.limit) {
            write(&mut container.resources, "limits", name, limit);
        }
        if let (None, Some(request)) = (demand.fixed.request, chosen.request) {
            write(&mut container.resources, "requests", name, request);
        }
        if let Some(request) = demand.new_pod_level_request(chosen) {
            draft.pod_requests.insert(name.into(), quantity(name, request));
        }
    }
    check_class(rules, draft, container)
}

/// The preferred amount, or else the first fallback that is allowed, with a note that says why.
fn choose(demand: &Demand<'_>, container: &str, notes: &mut Vec<Note>) -> Result<Amount, Refusal> {
    let preferred = candidates::preferred(demand);
    let Err(obstacle) = allowed::check(demand, preferred) else { return Ok(preferred) };

    let mut fallbacks = candidates::fallbacks(demand, preferred).into_iter();
    if let Some(fallback) = fallbacks.find(|each| allowed::check(demand, *each).is_ok()) {
        let message = format!("{container} gets another amount of {}; otherwise {}", demand.name, obstacle.message);
        notes.push(Note::new(NoteCode::ResourcesAdjusted, message));
        return Ok(fallback);
    }
    let mut message = format!("with container {container}, {}", obstacle.message);
    if demand.name == MEMORY
        && demand.fixed.limit.is_none()
        && let Some(need) = demand.need()
    {
        message += &format!("; the least limit that it can live with is {}", quantity(MEMORY, need.least_limit));
    }
    refuse(obstacle.reason, message)
}

/// Sets one amount in the `limits` or `requests` of a container's `resources`.
fn write(resources: &mut Value, part: &str, name: &str, amount: u128) {
    let mut parts = into_map(resources.take());
    let mut amounts = into_map(parts.get(part).cloned().unwrap_or_default());
    amounts.insert(name.into(), quantity(name, amount));
    parts.insert(part.into(), amounts.into());
    *resources = parts.into();
}

/// Warns if the container's explicit resources change the pod's class, and refuses if a quota then refuses the pod.
fn check_class(rules: &ResourceRules<'_>, draft: &mut Draft<'_>, container: &Container<'_>) -> Result<(), Refusal> {
    let Some(qos @ (Qos::BestEffort | Qos::Guaranteed)) = rules.qos else { return Ok(()) };
    if Qos::of(&rules.ranges.cpu_and_memory(&container.resources)) == qos {
        return Ok(());
    }
    let message = format!("the resources set for {} make this {qos:?} pod Burstable", container.name);
    for each in rules.pod.all_containers().chain([container]) {
        for (name, amount) in [CPU, MEMORY].into_iter().zip(rules.ranges.cpu_and_memory(&each.resources)) {
            if let Some(missing) = rules.quotas_if_burstable.missing(name, amount) {
                return refuse(Reason::ResourceQuota, format!("{message}, and then {missing}"));
            }
        }
    }
    draft.note(Note::new(NoteCode::QosChanged, message));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::facts::Kind;
    use crate::pod::tests::{Admitted, TestCluster, app_pod};

    const GUARANTEED: &str = "limits: {cpu: 1, memory: 1Gi}";
    const BURSTABLE: &str = "requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 1, memory: 1Gi}";

    fn admit(cluster: &TestCluster, resources: &str) -> Admitted {
        cluster.admit(app_pod("sidecar.opentelemetry.io/inject: 'true'", &format!("resources: {{{resources}}}")))
    }

    /// The sidecar's `request/limit` of CPU and of memory, or the reason that it was refused for.
    fn amounts(admitted: &Admitted) -> String {
        if admitted.reason() != Reason::Injected {
            return admitted.reason().to_string();
        }
        let resources = &admitted.container("otc-container")["resources"];
        [CPU, MEMORY]
            .map(|name| format!("{}/{}", resources["requests"][name].text(), resources["limits"][name].text()))
            .join(" ")
    }

    #[test]
    fn the_pod_keeps_its_class() {
        for (own, expected) in [
            ("", "/ /"),
            ("requests: {cpu: 100m}", "50m/ /"),
            (BURSTABLE, "50m/500m 64Mi/256Mi"),
            (GUARANTEED, "100m/100m 256Mi/256Mi"),
        ] {
            assert_eq!(amounts(&admit(&TestCluster::with_sidecar(""), own)), expected, "{own}");
        }
    }

    #[test]
    fn what_the_user_set_stays_even_if_it_changes_the_class() {
        let admitted = admit(&TestCluster::with_sidecar("resources: {requests: {cpu: 10m}}"), "");
        assert_eq!(amounts(&admitted), "10m/ /");
        assert!(admitted.has_note(NoteCode::QosChanged));
    }

    #[test]
    fn a_namespace_s_bounds_lead_to_a_fallback_or_a_refusal() {
        for (kind, spec, expected) in [
            (Kind::LimitRange, "limits: [{type: Container, min: {cpu: 100m}}]", "100m/500m 64Mi/256Mi"),
            (
                Kind::LimitRange,
                "limits: [{type: Container, maxLimitRequestRatio: {memory: 2}}]",
                "50m/500m 128Mi/256Mi",
            ),
            (Kind::LimitRange, "limits: [{type: Pod, max: {memory: 1100Mi}}]", "LimitRange"),
            (Kind::Quota, "hard: {limits.memory: 1200Mi}", "50m/500m 64Mi/128Mi"),
            (Kind::Quota, "hard: {limits.memory: 1100Mi}", "ResourceQuota"),
            (Kind::Quota, "hard: {limits.memory: 1100Mi}, scopes: [Terminating]", "50m/500m 64Mi/256Mi"),
        ] {
            let cluster = TestCluster::with_sidecar("").with(kind, "shop/limits", &format!("spec: {{{spec}}}"));
            assert_eq!(amounts(&admit(&cluster, BURSTABLE)), expected, "{spec}");
        }
    }
}
