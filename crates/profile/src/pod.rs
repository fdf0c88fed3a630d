//! What the attributes of a pod, or of a process in it, say about the pod.

use crate::key;
use crate::model::Attributes;

/// The pod as `namespace/name`, if both are known.
pub fn full_name(pod: &Attributes) -> Option<String> {
    Some(format!("{}/{}", pod.get(key::NAMESPACE)?, pod.get(key::POD_NAME)?))
}

/// Whether it belongs to a workload such as `Deployment/cart` or `Pod/cart-1`. Only the history records that.
pub fn belongs_to(pod: &Attributes, workload: &str) -> bool {
    pod.get(key::WORKLOADS).is_some_and(|list| list.split(',').any(|each| each == workload))
}
