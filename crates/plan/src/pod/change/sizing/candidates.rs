//! The amounts to try for one resource of an added container, from the best to the last resort.

use super::demand::Demand;
use crate::pod::model::Need;
use crate::pod::model::amount::{Amount, MEMORY, Qos};

/// What to write where nothing is in the way.
pub fn preferred(demand: &Demand<'_>) -> Amount {
    let fixed = demand.fixed;
    let (Some(need), Some(qos)) = (demand.need(), demand.rules.qos) else { return fixed };
    match qos {
        // Zeros satisfy a quota without changing the class.
        Qos::BestEffort if fixed.is_unset() => Amount {
            request: all_have(demand, |amount| amount.request).then_some(0),
            limit: all_have(demand, |amount| amount.limit).then_some(0),
        },
        Qos::BestEffort => fixed,
        Qos::Guaranteed if fixed.request.is_none() => {
            Amount::equal(fixed.limit.unwrap_or_else(|| reserved(demand, need)))
        }
        Qos::Guaranteed | Qos::Burstable => Amount {
            request: fixed.request.or_else(|| default_request(demand, need)),
            limit: fixed.limit.or_else(|| default_limit(demand, need)),
        },
    }
}

/// Whether each of the pod's own containers that keep running has a request, or a limit.
///
/// An autoscaler, like a quota, needs it on every one of them, so an added container must not be the first to lack it.
fn all_have(demand: &Demand<'_>, part: impl Fn(Amount) -> Option<u128>) -> bool {
    demand.own.iter().filter(|each| each.keeps_running).all(|each| part(each.amount).is_some())
}

/// The limit that a LimitRange gives to a container that states none.
fn namespace_limit(demand: &Demand<'_>) -> Option<u128> {
    demand.effective(Amount::default()).limit
}

/// The request and limit in a Guaranteed pod. It is reserved for the pod's life, whether it is used or not.
fn reserved(demand: &Demand<'_>, need: Need) -> u128 {
    if demand.name == MEMORY && demand.defaults.is_collector {
        return need.limit.max(namespace_limit(demand).unwrap_or(0));
    }
    if demand.name == MEMORY {
        return need.limit;
    }
    let total = demand.own_total().limit.unwrap_or(0);
    // An autoscaler divides the pod's use by its whole request, so an idle sidecar must be a small part of that.
    // An init container can use what the pod reserves anyway.
    let share = if demand.keeps_running { total / 10 } else { total };
    share.clamp(need.request, need.limit)
}

/// The request to write when the user set none, if any.
fn default_request(demand: &Demand<'_>, need: Need) -> Option<u128> {
    let is_collector = demand.defaults.is_collector;
    let is_agent_without_requests = !is_collector && demand.explicit["requests"].is_null();
    if !is_agent_without_requests && !all_have(demand, |amount| amount.request) {
        return None;
    }
    match demand.fixed.limit {
        Some(limit) if is_collector || limit < need.request => Some(limit),
        _ => Some(need.request),
    }
}

/// The limit to write when the user set none, if any.
fn default_limit(demand: &Demand<'_>, need: Need) -> Option<u128> {
    let all_have_limits = all_have(demand, |amount| amount.limit);
    let is_wanted = if demand.defaults.is_collector {
        // Whoever set a request alone, or a LimitRange's default, knows this collector better than our default does.
        all_have_limits && demand.fixed.request.is_none() && namespace_limit(demand).is_none()
    } else {
        all_have_limits || demand.explicit["limits"].is_null()
    };
    is_wanted.then_some(need.limit.max(demand.fixed.request.unwrap_or(0)))
}

/// What to try in turn when the preferred amount is not allowed.
pub fn fallbacks(demand: &Demand<'_>, preferred: Amount) -> Vec<Amount> {
    let mut candidates = vec![preferred];

    // A quota or LimitRange may demand both a request and a limit.
    let mut complete = demand.effective(preferred);
    let mut least_limit = 0;
    if let Some(need) = demand.need() {
        least_limit = need.least_limit;
        let request = complete.request.unwrap_or(need.request);
        let sufficient_limit = complete.limit.filter(|limit| *limit >= least_limit.max(request));
        complete = Amount { request: Some(request), limit: Some(sufficient_limit.unwrap_or(need.limit.max(request))) };
        candidates.push(complete);
    }

    // An init container that takes no more than the pod does costs nothing.
    let total = demand.own_total();
    let capped = |amount: Option<u128>, cap: Option<u128>| amount.map(|each| each.min(cap.unwrap_or(each)));
    let within_pod = Amount {
        request: capped(complete.request, total.request),
        limit: capped(complete.limit, total.limit).map(|limit| limit.max(least_limit)),
    };
    candidates.push(within_pod);
    if demand.name == MEMORY {
        candidates.push(Amount { limit: Some(least_limit), ..within_pod });
    }

    // A request that equals its limit meets any bound on the ratio of the two.
    candidates.push(Amount { request: within_pod.limit, ..within_pod });
    candidates.into_iter().map(|candidate| conform(demand, candidate)).collect()
}

/// Makes a candidate agree with what the user set, the pod's class and the bounds for each container.
fn conform(demand: &Demand<'_>, candidate: Amount) -> Amount {
    let mut fixed = demand.fixed;
    // Other resources, such as devices, cannot be requested below their limit.
    if demand.need().is_none() {
        fixed.request = fixed.request.or(fixed.limit);
    }
    let limit = fixed.limit.or(candidate.limit);
    let request = match (fixed.request, limit) {
        (Some(request), _) => Some(request),
        (None, Some(limit)) if demand.rules.qos == Some(Qos::Guaranteed) => Some(limit),
        (None, Some(limit)) => candidate.request.map(|request| request.min(limit)),
        (None, None) => candidate.request,
    };
    demand.rules.ranges.bring_within(demand.name, Amount { request, limit }, fixed)
}
