//! Choosing one resource's request and limit for one added container.

use binnacle_api::json::{Lenient, into_map};
use binnacle_api::quantity::millis;
use binnacle_api::{NoteCode, Reason};
use serde_json::Value;

use super::amount::{Amount, CPU, MEMORY, Qos, Usage, peak, quantity};
use super::defaults::{Defaults, Need};
use super::limit_range::LimitRanges;
use super::quota::Quotas;
use crate::pod::container::Container;
use crate::pod::draft::Draft;
use crate::pod::input::Pod;
use crate::pod::report::{Note, Refusal, refuse};

/// What the amounts in one pod must obey.
pub struct Rules<'a> {
    pub pod: &'a Pod<'a>,
    pub ranges: LimitRanges,
    pub quotas: Quotas,
    /// `None` for a pod with `spec.resources`, whose class does not depend on its containers.
    pub qos: Option<Qos>,
}

/// One resource of one container that is being added.
pub struct Fitting<'f> {
    pub rules: &'f Rules<'f>,
    pub name: &'f str,
    pub defaults: Defaults,
    /// The container's `resources` as the user set them.
    pub explicit: &'f Value,
    /// What those state of this resource.
    pub fixed: Amount,
    pub keeps_running: bool,
    /// The pod's own containers.
    pub own: Vec<Usage>,
    /// The containers of the draft, and the new one's position among them.
    pub neighbours: Vec<Usage>,
    pub position: usize,
}

impl Fitting<'_> {
    /// Writes the preferred amount to the container, or else the first fallback that is allowed.
    pub fn settle(&self, draft: &mut Draft<'_>, container: &mut Container<'_>) -> Result<(), Refusal> {
        let preferred = self.preferred();
        let mut chosen = preferred;
        if let Err(obstacle) = self.check(preferred) {
            let Some(fallback) = self.fallbacks(preferred).into_iter().find(|each| self.check(*each).is_ok()) else {
                let mut message = format!("with container {}, {}", container.name, obstacle.message);
                if let (MEMORY, Some(need), None) = (self.name, self.defaults.need(MEMORY), self.fixed.limit) {
                    message +=
                        &format!("; the least limit that it can live with is {}", quantity(MEMORY, need.least_limit));
                }
                return refuse(obstacle.reason, message);
            };
            let message =
                format!("{} gets another amount of {}; otherwise {}", container.name, self.name, obstacle.message);
            draft.note(Note::new(NoteCode::ResourcesAdjusted, message));
            chosen = fallback;
        }
        for (part, fixed, amount) in
            [("limits", self.fixed.limit, chosen.limit), ("requests", self.fixed.request, chosen.request)]
        {
            if let (None, Some(amount)) = (fixed, amount) {
                let mut resources = into_map(container.resources.take());
                let mut amounts = into_map(resources.get(part).cloned().unwrap_or_default());
                amounts.insert(self.name.into(), quantity(self.name, amount));
                resources.insert(part.into(), amounts.into());
                container.resources = resources.into();
            }
        }
        if self.effective(chosen).request.is_some()
            && let Some(request) = self.pod_level_request(self.total_with(chosen))
            && Some(request) != self.pod_level().request
        {
            draft.pod_requests.insert(self.name.into(), quantity(self.name, request));
        }
        Ok(())
    }

    fn effective(&self, written: Amount) -> Amount {
        self.rules.ranges.effective(self.name, written)
    }

    /// What to write where nothing is in the way.
    fn preferred(&self) -> Amount {
        let (Some(need), Some(qos)) = (self.defaults.need(self.name), self.rules.qos) else { return self.fixed };
        match qos {
            // Zeros satisfy a quota without changing the class.
            Qos::BestEffort if self.fixed.is_unset() => Amount {
                request: self.all_have(|amount| amount.request).then_some(0),
                limit: self.all_have(|amount| amount.limit).then_some(0),
            },
            Qos::BestEffort => self.fixed,
            Qos::Guaranteed if self.fixed.request.is_none() => {
                Amount::equal(self.fixed.limit.unwrap_or_else(|| self.reserved(need)))
            }
            Qos::Guaranteed | Qos::Burstable => {
                Amount { request: self.preferred_request(need), limit: self.preferred_limit(need) }
            }
        }
    }

    /// An autoscaler, like a quota, needs a request on every container that keeps running.
    fn all_have(&self, part: impl Fn(Amount) -> Option<u128>) -> bool {
        self.own.iter().filter(|each| each.keeps_running).all(|each| part(each.amount).is_some())
    }

    /// The request and limit in a Guaranteed pod. It is reserved for the pod's life, whether it is used or not.
    fn reserved(&self, need: Need) -> u128 {
        if self.name == MEMORY {
            let by_default = self.effective(Amount::default()).limit.filter(|_| self.defaults.is_collector);
            return need.limit.max(by_default.unwrap_or(0));
        }
        let total = peak(&self.own).limit.unwrap_or(0);
        // An autoscaler divides the pod's use by its whole request, so an idle sidecar must be a small part of that.
        // An init container can use what the pod reserves anyway.
        let share = if self.keeps_running { total / 10 } else { total };
        share.clamp(need.request, need.limit)
    }

    fn preferred_request(&self, need: Need) -> Option<u128> {
        let is_collector = self.defaults.is_collector;
        let is_wanted = self.all_have(|amount| amount.request) || !is_collector && self.explicit["requests"].is_null();
        let default = match self.fixed.limit {
            Some(limit) if is_collector || limit < need.request => limit,
            _ => need.request,
        };
        self.fixed.request.or(is_wanted.then_some(default))
    }

    fn preferred_limit(&self, need: Need) -> Option<u128> {
        let all_have = self.all_have(|amount| amount.limit);
        let is_wanted = if self.defaults.is_collector {
            // Whoever set a request alone, or a LimitRange's default, knows this collector better than our default does.
            all_have && self.fixed.request.is_none() && self.effective(Amount::default()).limit.is_none()
        } else {
            all_have || self.explicit["limits"].is_null()
        };
        self.fixed.limit.or(is_wanted.then(|| need.limit.max(self.fixed.request.unwrap_or(0))))
    }

    /// What to try in turn when the preferred amount is not allowed.
    fn fallbacks(&self, preferred: Amount) -> Vec<Amount> {
        let mut candidates = vec![preferred];
        let mut complete = self.effective(preferred);
        let mut least_limit = 0;
        if let Some(need) = self.defaults.need(self.name) {
            least_limit = need.least_limit;
            let request = complete.request.unwrap_or(need.request);
            let livable = complete.limit.filter(|limit| *limit >= least_limit.max(request));
            complete = Amount { request: Some(request), limit: Some(livable.unwrap_or(need.limit.max(request))) };
            candidates.push(complete);
        }
        // An init container that takes no more than the pod does costs nothing.
        let total = peak(&self.own);
        let capped = |amount: Option<u128>, cap: Option<u128>| amount.map(|each| each.min(cap.unwrap_or(each)));
        let modest = Amount {
            request: capped(complete.request, total.request),
            limit: capped(complete.limit, total.limit).map(|limit| limit.max(least_limit)),
        };
        candidates.push(modest);
        if self.name == MEMORY {
            candidates.push(Amount { limit: Some(least_limit), ..modest });
        }
        // This meets any bound on the ratio of the two.
        candidates.push(Amount { request: modest.limit, ..modest });
        candidates.into_iter().map(|candidate| self.conform(candidate)).collect()
    }

    /// Makes a candidate agree with what the user set, the pod's class and the bounds for each container.
    fn conform(&self, candidate: Amount) -> Amount {
        let mut fixed = self.fixed;
        // Other resources, such as devices, cannot be requested below their limit.
        if self.defaults.need(self.name).is_none() {
            fixed.request = fixed.request.or(fixed.limit);
        }
        let limit = fixed.limit.or(candidate.limit);
        let request = match (fixed.request, candidate.request, limit) {
            (Some(request), ..) => Some(request),
            (None, _, Some(limit)) if self.rules.qos == Some(Qos::Guaranteed) => Some(limit),
            (None, Some(request), Some(limit)) => Some(request.min(limit)),
            (None, request, _) => request,
        };
        self.rules.ranges.bring_within(self.name, Amount { request, limit }, fixed)
    }

    /// The first rule that the pod would break if the container had this amount.
    fn check(&self, written: Amount) -> Result<(), Refusal> {
        let Rules { pod, ranges, quotas, qos } = self.rules;
        if ranges.is_empty() && quotas.is_empty() && qos.is_some() {
            return Ok(());
        }
        let (name, own) = (self.name, self.effective(written));
        if let (Some(need), Some(limit), None) = (self.defaults.need(name), own.limit, self.fixed.limit)
            && (1..need.least_limit).contains(&limit)
        {
            let least = quantity(name, need.least_limit);
            return refuse(Reason::LimitRange, format!("its {name} limit would be below the {least} that it needs"));
        }
        let containers = self.total_with(written);
        let (before, after) = (self.of_whole_pod(peak(&self.own)), self.of_whole_pod(containers));
        let is_above = |amount: Option<u128>, bound: Option<u128>| bound.is_some() && amount > bound;
        let pod_limit = self.pod_level().limit;
        if is_above(own.limit, pod_limit)
            || is_above(after.request, pod_limit)
            || is_above(containers.request, after.request)
        {
            let message = format!("the containers' {name} would exceed the pod's own spec.resources");
            return refuse(Reason::LimitRange, message);
        }
        if let Some(message) = ranges.breach(name, own, after) {
            return refuse(Reason::LimitRange, message);
        }
        // A quota's demand on every container does not hold in a pod with `spec.resources`.
        if let Some(message) = quotas.missing(name, own).filter(|_| qos.is_some()) {
            return refuse(Reason::ResourceQuota, message);
        }
        match quotas.breach(name, before, after, millis(&pod.spec.overhead[name]).unwrap_or(0)) {
            Some(message) => refuse(Reason::ResourceQuota, message),
            None => Ok(()),
        }
    }

    /// What all the containers take once this one is among them.
    fn total_with(&self, written: Amount) -> Amount {
        let mut usages = self.neighbours.clone();
        usages.insert(self.position, Usage { amount: self.effective(written), keeps_running: self.keeps_running });
        peak(&usages)
    }

    fn pod_level(&self) -> Amount {
        Amount::written(&self.rules.pod.spec.resources, self.name)
    }

    /// What the pod is charged when its containers take `total`. Its own `spec.resources` count instead of theirs.
    fn of_whole_pod(&self, total: Amount) -> Amount {
        Amount {
            request: self.pod_level_request(total).or(total.request),
            limit: self.pod_level().limit.or(total.limit),
        }
    }

    /// The request in `spec.resources` when the containers take `total`.
    ///
    /// In a pod with any limit there, the API server fills a missing request in before admission: with the containers'
    /// total, or else with the limit. A request that equals that total is therefore taken to follow the containers.
    fn pod_level_request(&self, total: Amount) -> Option<u128> {
        let Amount { request, limit } = self.pod_level();
        let own = peak(&self.own).request;
        let is_defaulted = !self.rules.pod.spec.resources["limits"].is_blank() && [CPU, MEMORY].contains(&self.name);
        if is_defaulted && (request.is_none() || request == own) { own.or(limit).max(total.request) } else { request }
    }
}
