//! CPU and memory for added containers: the pod keeps its QoS class, and passes quotas and LimitRanges as before.
//!
//! Each resource is settled by itself. What the user set is never changed. For the rest there is a preferred amount,
//! and a few fallbacks for a namespace that does not allow it. If none is allowed, the injection is refused.

mod amount;
mod defaults;
mod fitting;
mod limit_range;
mod quota;

use std::collections::BTreeSet;
use std::rc::Rc;

use binnacle_api::json::Lenient;
use binnacle_api::{NoteCode, Reason};
use serde_json::Value;

use self::amount::{Amount, CPU, MEMORY, Qos, Usage};
pub use self::defaults::Defaults;
use self::fitting::{Fitting, Rules};
use self::limit_range::LimitRanges;
use self::quota::Quotas;
use super::container::Container;
use super::draft::{Draft, Place};
use super::facts::Limits;
use super::input::Pod;
use super::report::{Note, Refusal, refuse};

/// What the pod and its namespace demand of an added container.
pub struct Sizing<'a> {
    rules: Rules<'a>,
    /// The quotas that would count a BestEffort pod once it had any request.
    quotas_if_burstable: Quotas,
}

impl<'a> Sizing<'a> {
    pub fn of(pod: &'a Pod<'a>, limits: Limits) -> Self {
        let ranges = LimitRanges::new(limits.ranges);
        let amounts: Vec<Amount> =
            pod.all_containers().flat_map(|each| cpu_and_memory(&ranges, &each.resources)).collect();
        let has_pod_level = ["requests", "limits"].iter().any(|part| !pod.spec.resources[part].is_blank());
        let qos = (!has_pod_level).then(|| Qos::of(&amounts));
        let quotas = Quotas::counting(&limits.quotas, pod, qos.unwrap_or(Qos::Burstable));
        Self {
            rules: Rules { pod, ranges, quotas, qos },
            quotas_if_burstable: Quotas::counting(&limits.quotas, pod, Qos::Burstable),
        }
    }

    /// Completes the resources of a container that goes to `place`.
    pub fn fit(
        &self,
        draft: &mut Draft<'_>,
        container: &mut Container<'_>,
        place: Place,
        defaults: Defaults,
    ) -> Result<(), Refusal> {
        let explicit = container.resources.clone();
        let stated = explicit["requests"].fields().chain(explicit["limits"].fields()).map(|(name, _)| name.as_str());
        let names: BTreeSet<&str> = stated.chain(self.rules.ranges.defaulted_names()).chain([CPU, MEMORY]).collect();
        for name in names {
            let fitting = Fitting {
                rules: &self.rules,
                name,
                defaults,
                explicit: &explicit,
                fixed: Amount::written(&explicit, name),
                keeps_running: matches!(place, Place::Regular(_)) || container.is_native_sidecar(),
                own: self.usages(&self.rules.pod.spec.init_containers, &self.rules.pod.spec.containers, name),
                neighbours: self.usages(&draft.init_containers, &draft.containers, name),
                position: match place {
                    Place::Init(index) => index,
                    Place::Regular(index) => draft.init_containers.len() + index,
                },
            };
            fitting.settle(draft, container)?;
        }
        self.check_class(draft, container)
    }

    fn usages(&self, init: &[Rc<Container<'_>>], regular: &[Rc<Container<'_>>], name: &str) -> Vec<Usage> {
        let usage = |container: &Container<'_>, keeps_running| Usage {
            amount: self.rules.ranges.effective(name, Amount::written(&container.resources, name)),
            keeps_running,
        };
        let init = init.iter().map(|each| usage(each, each.is_native_sidecar()));
        init.chain(regular.iter().map(|each| usage(each, true))).collect()
    }

    /// Warns if the container's explicit resources change the pod's class.
    fn check_class(&self, draft: &mut Draft<'_>, container: &Container<'_>) -> Result<(), Refusal> {
        let Some(qos) = self.rules.qos.filter(|qos| *qos != Qos::Burstable) else { return Ok(()) };
        if Qos::of(&cpu_and_memory(&self.rules.ranges, &container.resources)) == qos {
            return Ok(());
        }
        let message = format!("the resources set for {} make this {qos:?} pod Burstable", container.name);
        for each in self.rules.pod.all_containers().chain([container]) {
            for (name, amount) in [CPU, MEMORY].into_iter().zip(cpu_and_memory(&self.rules.ranges, &each.resources)) {
                if let Some(missing) = self.quotas_if_burstable.missing(name, amount) {
                    return refuse(Reason::ResourceQuota, format!("{message}, and then {missing}"));
                }
            }
        }
        draft.note(Note::new(NoteCode::QosChanged, message));
        Ok(())
    }
}

fn cpu_and_memory(ranges: &LimitRanges, resources: &Value) -> [Amount; 2] {
    [CPU, MEMORY].map(|name| ranges.effective(name, Amount::written(resources, name)))
}
