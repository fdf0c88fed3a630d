//! CPU and memory for added containers: the pod keeps its QoS class, and passes quotas and LimitRanges as before.

use binnacle_api::convert::put;
use binnacle_api::{NoteCode, Reason};
use serde_json::{Value, json};

use super::container::Container;
use super::draft::{Draft, Place};
use super::input::Pod;
use super::report::{Note, Refusal, refuse};
use crate::json::Lenient;
use crate::quantity::millis;

/// Only the first two decide the QoS class and get defaults.
const RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// What a container gets when nothing else decides. Each pair is CPU, then memory.
#[derive(Clone, Copy)]
pub struct Defaults {
    pub requests: [&'static str; 2],
    pub limits: [&'static str; 2],
    /// Whether a Burstable pod gets them even where its own containers do without.
    pub always: bool,
}

impl Defaults {
    pub const COLLECTOR: Self = Self { always: false, ..Self::agent("50m", "64Mi") };

    pub const fn agent(cpu: &'static str, memory: &'static str) -> Self {
        Self { requests: [cpu, memory], limits: ["500m", "256Mi"], always: true }
    }

    pub fn to_json(self) -> Value {
        let pair = |[cpu, memory]: [&str; 2]| json!({"cpu": cpu, "memory": memory});
        json!({"limits": pair(self.limits), "requests": pair(self.requests)})
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Qos {
    BestEffort,
    Burstable,
    Guaranteed,
}

/// One resource of one container or pod, in thousandths.
#[derive(Clone, Copy, Default)]
struct Amount {
    request: Option<u128>,
    limit: Option<u128>,
}

/// What the pod and its namespace demand of an added container.
pub struct Sizing {
    limit_ranges: Vec<Value>,
    /// `spec.resources`. With it, the class does not depend on the containers.
    pod_level: Value,
    qos: Qos,
    /// For each resource, whether all the pod's containers have a request, and a limit.
    all_have: [(bool, bool); 2],
    /// What the pod's own containers take together.
    totals: [Amount; 3],
}

impl Sizing {
    pub fn of(pod: &Pod<'_>, limit_ranges: Vec<Value>) -> Self {
        let pod_level = crate::json::compact(pod.spec.resources.clone());
        let mut sizing = Self {
            limit_ranges,
            pod_level,
            qos: Qos::BestEffort,
            all_have: [(true, true); 2],
            totals: Default::default(),
        };
        let amounts: Vec<[Amount; 3]> = pod.all_containers().map(|each| sizing.amounts(&each.resources)).collect();
        sizing.qos = qos(&amounts);
        // An autoscaler, like a quota, needs a request on every container that keeps running.
        let running =
            pod.spec.init_containers.iter().filter(|each| each.is_native_sidecar()).chain(&pod.spec.containers);
        let amounts: Vec<[Amount; 3]> = running.map(|each| sizing.amounts(&each.resources)).collect();
        sizing.all_have = [0, 1].map(|at| {
            (amounts.iter().all(|each| each[at].request.is_some()), amounts.iter().all(|each| each[at].limit.is_some()))
        });
        let init = pod.spec.init_containers.iter().map(|each| (!each.is_native_sidecar(), &each.resources));
        sizing.totals = sizing.totals(init.chain(pod.spec.containers.iter().map(|each| (false, &each.resources))));
        sizing
    }

    fn ranges<'s>(&'s self, kind: &'s str) -> impl Iterator<Item = &'s Value> {
        self.limit_ranges.iter().filter(move |range| range["type"] == kind)
    }

    /// A request and a limit after the API server's defaulting and the LimitRanges'.
    fn effective<'v>(&'v self, resources: &'v Value, name: &str) -> [Option<&'v Value>; 2] {
        let default =
            |keys: &[&str]| self.ranges("Container").find_map(|range| keys.iter().find_map(|key| range[key].get(name)));
        let limit = resources["limits"].get(name);
        let request = resources["requests"].get(name).or(limit);
        [
            request.or_else(|| default(&["defaultRequest", "default", "max", "min"])),
            limit.or_else(|| default(&["default", "max"])),
        ]
    }

    fn amounts(&self, resources: &Value) -> [Amount; 3] {
        RESOURCES.map(|name| {
            let [request, limit] = self.effective(resources, name).map(|quantity| quantity.and_then(millis));
            Amount { request, limit }
        })
    }

    /// What containers in starting order take at most. The flag marks those that end before the next one starts.
    fn totals<'v>(&self, containers: impl Iterator<Item = (bool, &'v Value)>) -> [Amount; 3] {
        let add = |a: Option<u128>, b: Option<u128>| a.or(b).map(|_| a.unwrap_or(0) + b.unwrap_or(0));
        let (mut running, mut peak) = ([Amount::default(); 3], [Amount::default(); 3]);
        for (ends, resources) in containers {
            for (at, own) in self.amounts(resources).into_iter().enumerate() {
                let now =
                    Amount { request: add(running[at].request, own.request), limit: add(running[at].limit, own.limit) };
                peak[at] = Amount { request: peak[at].request.max(now.request), limit: peak[at].limit.max(now.limit) };
                if !ends {
                    running[at] = now;
                }
            }
        }
        peak
    }

    /// Completes the resources of a container that goes to `place`. `model` is one of the pod's own containers.
    pub fn fit(
        &self,
        draft: &mut Draft<'_>,
        container: &mut Container<'_>,
        place: Place,
        defaults: Defaults,
        model: &Container<'_>,
    ) -> Result<(), Refusal> {
        let explicit = container.resources.clone();
        self.complete(&mut container.resources, defaults);
        if let Some((_, breach)) = self.breach(draft, container, place) {
            // The pod's own container passes the same rules, so its amounts are the best guess.
            container.resources = explicit.clone();
            for name in RESOURCES
                .into_iter()
                .filter(|name| explicit["requests"][name].is_null() && explicit["limits"][name].is_null())
            {
                for (kind, quantity) in ["requests", "limits"].into_iter().zip(self.effective(&model.resources, name)) {
                    put_some(&mut container.resources, kind, name, quantity.cloned());
                }
            }
            if let Some((reason, breach)) = self.breach(draft, container, place) {
                return refuse(reason, format!("with container {}, {breach}", container.name));
            }
            let message =
                format!("{} gets the resources of {}: with the defaults, {breach}", container.name, model.name);
            draft.note(Note::new(NoteCode::ResourcesAdjusted, message));
        }
        if self.pod_level.is_blank()
            && self.qos != Qos::Burstable
            && qos(&[self.amounts(&container.resources)]) != self.qos
        {
            let message = format!("the resources set for {} make this {:?} pod Burstable", container.name, self.qos);
            draft.note(Note::new(NoteCode::QosChanged, message));
        }
        Ok(())
    }

    fn complete(&self, resources: &mut Value, defaults: Defaults) {
        if !self.pod_level.is_blank() {
            return;
        }
        let (open_requests, open_limits) = (resources.get("requests").is_none(), resources.get("limits").is_none());
        for (at, name) in RESOURCES.into_iter().enumerate().take(2) {
            let own = |kind: &str| resources.get(kind).and_then(|amounts| amounts.get(name)).cloned();
            let (request, limit) = (own("requests"), own("limits"));
            let (least, most) = (Value::from(defaults.requests[at]), Value::from(defaults.limits[at]));
            let (request, limit) = if self.qos == Qos::BestEffort {
                // Zeros satisfy a quota without changing the class.
                let (zero, unset) =
                    (|wanted: bool| wanted.then(|| Value::from("0")), request.is_none() && limit.is_none());
                (request.or(zero(unset && self.all_have[at].0)), limit.or(zero(unset && self.all_have[at].1)))
            } else if self.qos == Qos::Guaranteed {
                let both = limit.clone().or(request.clone()).unwrap_or_else(|| self.guaranteed(at, &least, most));
                (request.or(Some(both.clone())), limit.or(Some(both)))
            } else {
                let (all_request, all_limit) = self.all_have[at];
                let default_request = match limit.clone() {
                    Some(limit) if !defaults.always || millis(&limit) < millis(&least) => limit,
                    _ => least,
                };
                let default_limit = request.clone().filter(|request| millis(request) > millis(&most)).unwrap_or(most);
                (
                    request.or((all_request || defaults.always && open_requests).then_some(default_request)),
                    limit.or((all_limit || defaults.always && open_limits).then_some(default_limit)),
                )
            };
            put_some(resources, "limits", name, limit);
            put_some(resources, "requests", name, request);
        }
    }

    /// A request that equals its limit stays reserved for the pod's life, so it is kept within what the pod has.
    fn guaranteed(&self, at: usize, least: &Value, most: Value) -> Value {
        match self.totals[at].limit.max(millis(least)).filter(|total| Some(*total) < millis(&most)) {
            Some(total) if at == 0 => format!("{total}m").into(),
            Some(total) => format!("{}Mi", (total / 1000) >> 20).into(),
            None => most,
        }
    }

    /// The first rule that the pod would break with this container in it.
    fn breach(&self, draft: &Draft<'_>, container: &Container<'_>, place: Place) -> Option<(Reason, String)> {
        if self.limit_ranges.is_empty() && self.pod_level.is_blank() {
            return None;
        }
        let mut trial = draft.clone();
        trial.insert(place, container.clone());
        let init = trial.init_containers.iter().map(|each| (!each.is_native_sidecar(), &each.resources));
        let totals = self.totals(init.chain(trial.containers.iter().map(|each| (false, &each.resources))));
        let own = self.amounts(&container.resources);
        let range = RESOURCES.into_iter().enumerate().find_map(|(at, name)| {
            let pod_limit = millis(&self.pod_level["limits"][name]);
            let pod_request = millis(&self.pod_level["requests"][name]).or(pod_limit);
            let above = |amount: Option<u128>, bound: Option<u128>| bound.is_some() && amount > bound;
            if above(own[at].limit, pod_limit) || above(totals[at].request, pod_request) {
                return Some(format!("the containers' {name} would exceed the pod's own spec.resources"));
            }
            if above(own[at].request, own[at].limit) {
                return Some(format!("the {name} request would be above the LimitRange's default limit"));
            }
            let pod_ranges = self.ranges("Pod").filter(|_| self.pod_level.is_blank()).map(|range| (range, totals[at]));
            self.ranges("Container").map(|range| (range, own[at])).chain(pod_ranges).find_map(|(range, amount)| {
                let key = ["min", "max", "maxLimitRequestRatio"].into_iter().find(|key| {
                    millis(&range[key][name]).is_some_and(|bound| match (*key, amount.request, amount.limit) {
                        ("min", request, limit) => request < Some(bound) || limit.is_some_and(|limit| limit < bound),
                        ("max", request, Some(limit)) => limit > bound || request > Some(bound),
                        (_, Some(request), Some(limit)) => limit * 1000 > request.saturating_mul(bound),
                        _ => true,
                    })
                })?;
                Some(format!(
                    "{name} would break a LimitRange's {key} of {} for each {}",
                    range[key][name],
                    range["type"].text()
                ))
            })
        });
        range
            .map(|why| (Reason::LimitRange, why))
            .or_else(|| self.quota_breach(totals).map(|why| (Reason::ResourceQuota, why)))
    }

    /// A quota that has room for the pod as it came, but not for these totals.
    fn quota_breach(&self, totals: [Amount; 3]) -> Option<String> {
        let quotas = self.ranges("Quota").filter(|_| self.pod_level.is_blank());
        quotas
            .flat_map(|quota| quota["hard"].fields().map(move |(key, hard)| (key, hard, &quota["used"][key])))
            .find_map(|(key, hard, used)| {
                let (kind, name) = key.split_once('.').unwrap_or(("requests", key));
                let at = RESOURCES.iter().position(|each| *each == name)?;
                let taken = |amount: Amount| if kind == "limits" { amount.limit } else { amount.request };
                let room = Some(millis(hard)?.saturating_sub(millis(used).unwrap_or(0)));
                (taken(self.totals[at]) <= room && taken(totals[at]) > room)
                    .then(|| format!("{key} would exceed a ResourceQuota's {hard}"))
            })
    }
}

fn put_some(resources: &mut Value, kind: &str, name: &str, quantity: Option<Value>) {
    if let Some(quantity) = quantity {
        put(resources, &format!("/{kind}/{name}"), quantity);
    }
}

fn qos(containers: &[[Amount; 3]]) -> Qos {
    let amounts = || {
        containers
            .iter()
            .flat_map(|amounts| &amounts[..2])
            .map(|each| (each.request.unwrap_or(0), each.limit.unwrap_or(0)))
    };
    if amounts().all(|amount| amount == (0, 0)) {
        Qos::BestEffort
    } else if amounts().all(|(request, limit)| limit > 0 && request == limit) {
        Qos::Guaranteed
    } else {
        Qos::Burstable
    }
}
