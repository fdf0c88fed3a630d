//! Whether the pod would still be admitted, and an added container could run, with an amount of one resource.

use binnacle_api::Reason;
use binnacle_api::quantity::millis;

use super::demand::Demand;
use crate::pod::gather::ResourceRules;
use crate::pod::model::amount::{Amount, quantity};
use crate::pod::model::{Refusal, refuse};

/// Refuses with the first rule that the pod would break if the container had this amount.
pub fn check(demand: &Demand<'_>, written: Amount) -> Result<(), Refusal> {
    let ResourceRules { pod, ranges, quotas, qos, .. } = demand.rules;
    let has_pod_level_resources = qos.is_none();
    if ranges.is_empty() && quotas.is_empty() && !has_pod_level_resources {
        return Ok(());
    }
    let name = demand.name;
    let container = demand.effective(written);
    check_limit_suffices(demand, container)?;

    let all_containers = demand.total_with(written);
    let pod_after = demand.of_whole_pod(all_containers);
    let exceeds = |amount: Option<u128>, bound: Option<u128>| bound.is_some() && amount > bound;
    let pod_limit = demand.pod_level().limit;
    if exceeds(container.limit, pod_limit)
        || exceeds(pod_after.request, pod_limit)
        || exceeds(all_containers.request, pod_after.request)
    {
        let message = format!("the containers' {name} would exceed the pod's own spec.resources");
        return refuse(Reason::LimitRange, message);
    }
    if let Some(message) = ranges.breach(name, container, pod_after) {
        return refuse(Reason::LimitRange, message);
    }
    // A quota's demand on every container does not hold in a pod with `spec.resources`.
    if !has_pod_level_resources && let Some(message) = quotas.missing(name, container) {
        return refuse(Reason::ResourceQuota, message);
    }
    let pod_before = demand.of_whole_pod(demand.own_total());
    let overhead = millis(&pod.spec.overhead[name]).unwrap_or(0);
    match quotas.breach(name, pod_before, pod_after, overhead) {
        Some(message) => refuse(Reason::ResourceQuota, message),
        None => Ok(()),
    }
}

/// Refuses a limit that is too low for the container to run, unless the user set it. A limit of zero means none.
fn check_limit_suffices(demand: &Demand<'_>, container: Amount) -> Result<(), Refusal> {
    if demand.fixed.limit.is_none()
        && let (Some(need), Some(limit)) = (demand.need(), container.limit)
        && (1..need.least_limit).contains(&limit)
    {
        let (name, least) = (demand.name, quantity(demand.name, need.least_limit));
        return refuse(Reason::LimitRange, format!("its {name} limit would be below the {least} that it needs"));
    }
    Ok(())
}
