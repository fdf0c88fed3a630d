//! Arithmetic on requests and limits, as the API server does it.

use binnacle_api::quantity::millis;
use serde_json::Value;

/// The name of the CPU resource.
pub const CPU: &str = "cpu";
/// The name of the memory resource.
pub const MEMORY: &str = "memory";
/// One mebibyte, in the thousandths that all amounts are counted in.
pub const MI: u128 = 1000 << 20;

/// The request and the limit for one resource, in thousandths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    /// What the scheduler reserves.
    pub request: Option<u128>,
    /// The most that may be used.
    pub limit: Option<u128>,
}

impl Amount {
    /// What a `resources` field states, before any default applies.
    pub fn written(resources: &Value, name: &str) -> Self {
        Self { request: millis(&resources["requests"][name]), limit: millis(&resources["limits"][name]) }
    }

    /// A request that equals its limit.
    pub fn equal(both: u128) -> Self {
        Self { request: Some(both), limit: Some(both) }
    }

    /// Whether it has neither a request nor a limit.
    pub fn is_unset(self) -> bool {
        self == Self::default()
    }

    fn plus(self, other: Self) -> Self {
        let add = |a: Option<u128>, b: Option<u128>| match (a, b) {
            (Some(a), Some(b)) => Some(a + b),
            _ => a.or(b),
        };
        Self { request: add(self.request, other.request), limit: add(self.limit, other.limit) }
    }
}

/// The step to which computed amounts are rounded, so that they read well.
pub fn unit(name: &str) -> u128 {
    if name == CPU { 1 } else { MI }
}

/// An amount as a Kubernetes quantity.
pub fn quantity(name: &str, thousandths: u128) -> Value {
    let text = if !thousandths.is_multiple_of(1000) {
        format!("{thousandths}m")
    } else if name == CPU || thousandths == 0 || !thousandths.is_multiple_of(MI) {
        (thousandths / 1000).to_string()
    } else if thousandths.is_multiple_of(1024 * MI) {
        format!("{}Gi", thousandths / (1024 * MI))
    } else {
        format!("{}Mi", thousandths / MI)
    };
    text.into()
}

/// What one container takes of a resource.
#[derive(Clone, Copy)]
pub struct Usage {
    /// The container's request and limit, after defaulting.
    pub amount: Amount,
    /// Whether it still runs when the next container starts, as all but plain init containers do.
    pub keeps_running: bool,
}

/// The most that containers take at one time, given in the order in which they start.
pub fn peak(containers: &[Usage]) -> Amount {
    let (mut running, mut peak) = (Amount::default(), Amount::default());
    for container in containers {
        let now = running.plus(container.amount);
        peak = Amount { request: peak.request.max(now.request), limit: peak.limit.max(now.limit) };
        if container.keeps_running {
            running = now;
        }
    }
    peak
}

/// A pod's quality-of-service class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qos {
    BestEffort,
    Burstable,
    Guaranteed,
}

impl Qos {
    /// The class of a pod whose containers have these amounts of CPU and memory.
    pub fn of(amounts: &[Amount]) -> Self {
        let is_zero = |amount: &Amount| amount.request.unwrap_or(0) == 0 && amount.limit.unwrap_or(0) == 0;
        let is_reserved = |amount: &Amount| amount.limit > Some(0) && amount.request == amount.limit;
        if amounts.iter().all(is_zero) {
            Self::BestEffort
        } else if amounts.iter().all(is_reserved) {
            Self::Guaranteed
        } else {
            Self::Burstable
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_written_in_their_largest_whole_unit() {
        for (name, amount, text) in [
            (CPU, 50, "50m"),
            (CPU, 2000, "2"),
            (MEMORY, 0, "0"),
            (MEMORY, 1_000_000, "1000"),
            (MEMORY, 1536 * MI, "1536Mi"),
            (MEMORY, 2048 * MI, "2Gi"),
        ] {
            assert_eq!(quantity(name, amount), text);
        }
    }

    #[test]
    fn an_init_container_counts_only_beside_the_sidecars_before_it() {
        let init = |amount| Usage { amount: Amount::equal(amount), keeps_running: false };
        let running = |amount| Usage { amount: Amount::equal(amount), keeps_running: true };
        for (containers, most) in [
            ([init(5), running(2), running(2)], 5),
            ([running(2), init(5), running(2)], 7),
            ([init(1), running(2), running(2)], 4),
        ] {
            assert_eq!(peak(&containers), Amount::equal(most));
        }
    }

    #[test]
    fn the_class_follows_from_every_amount() {
        let request_only = Amount { request: Some(1), limit: None };
        for (amounts, class) in [
            ([Amount::default(), Amount::equal(0)], Qos::BestEffort),
            ([Amount::equal(1), Amount::equal(2)], Qos::Guaranteed),
            ([Amount::equal(1), Amount::default()], Qos::Burstable),
            ([Amount::equal(1), request_only], Qos::Burstable),
        ] {
            assert_eq!(Qos::of(&amounts), class);
        }
    }
}
