//! What a pod and its namespace demand of the resources of an added container.

mod limit_range;
mod quota;

use binnacle_api::json::Lenient;

use self::limit_range::LimitRanges;
use self::quota::Quotas;
use crate::pod::facts::Limits;
use crate::pod::model::Pod;
use crate::pod::model::amount::{Amount, Qos};

/// The rules that requests and limits in one pod must obey.
pub struct ResourceRules<'a> {
    /// The pod as it came.
    pub pod: &'a Pod<'a>,
    /// The pod's class, or `None` for a pod with `spec.resources`, whose class does not depend on its containers.
    pub qos: Option<Qos>,
    /// The namespace's LimitRanges.
    pub ranges: LimitRanges,
    /// The quotas that count the pod.
    pub quotas: Quotas,
    /// The quotas that would count a BestEffort pod once it had any request.
    pub quotas_if_burstable: Quotas,
}

impl<'a> ResourceRules<'a> {
    /// Works out the pod's class, and which of the namespace's limits apply to it.
    pub fn new(pod: &'a Pod<'a>, limits: Limits) -> Self {
        let ranges = LimitRanges::new(limits.ranges);
        let amounts: Vec<Amount> =
            pod.all_containers().flat_map(|container| ranges.cpu_and_memory(&container.resources)).collect();
        let has_pod_level = ["requests", "limits"].iter().any(|part| !pod.spec.resources[part].is_blank());
        let qos = if has_pod_level { None } else { Some(Qos::of(&amounts)) };
        Self {
            pod,
            qos,
            ranges,
            quotas: Quotas::counting(&limits.quotas, pod, qos.unwrap_or(Qos::Burstable)),
            quotas_if_burstable: Quotas::counting(&limits.quotas, pod, Qos::Burstable),
        }
    }
}
