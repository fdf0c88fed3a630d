//! Settings that a policy gives by QoS class.

use binnacle_api::node_policy::Classes;
use binnacle_linux::cgroup::Qos;

/// The setting for one class, if the policy has one.
pub fn of_class<T: Default>(classes: &Classes<T>, class: Qos) -> Option<&T> {
    match class {
        Qos::Guaranteed => classes.guaranteed.as_ref(),
        Qos::Burstable => classes.burstable.as_ref(),
        Qos::BestEffort => classes.best_effort.as_ref(),
    }
}
