//! Puts the limit on the BestEffort class as a CPU quota.

use std::sync::Arc;

use binnacle_api::node_policy::Mechanism;

use crate::desired::{Desired, Rationale};
use crate::knob::{Knob, UNLIMITED, Value};
use crate::layout::Controller;
use crate::snapshot::{ClassQuota, Snapshot};

/// The least quota that the kernel takes, in microseconds.
const MIN_QUOTA: u64 = 1000;
/// The period of `idleQuota`, in microseconds.
///
/// When a period begins, the batch threads start on empty queues with whole slices, which a waking service must wait out.
/// At the usual 100 ms that hits over 1% of its requests. A still longer period could hold up a probe for its whole second.
const LONG_PERIOD: u64 = 500_000;

/// The quotas and bursts that hold the class to `cores`.
pub fn plan(cores: f64, mechanism: Mechanism, rationale: &Arc<Rationale>, snapshot: &Snapshot) -> Vec<Desired> {
    let layout = &snapshot.layout;
    let class = layout.best_effort();
    // Only the record of the class's own quota lists the affected pods.
    let brief = Rationale::new(&rationale.reason);
    let mut desired = Vec::new();
    for ClassQuota { cgroup, quota: original, period, burst } in &snapshot.suppression.quotas {
        // A quota or a burst that an administrator has given the class keeps its period.
        let is_untouched_class = *cgroup == class && *original == UNLIMITED && burst.unwrap_or(0) == 0;
        if is_untouched_class && mechanism == Mechanism::IdleQuota {
            desired.extend(with_long_period(cores, &class, rationale, snapshot));
            continue;
        }
        let mut set = |path, knob, amount, rationale| {
            desired.push(snapshot.desired(cgroup, path, knob, Value::Amount(amount), rationale));
        };
        let quota = quota_for(cores, *period);
        if *cgroup == class {
            // An administrator's own, lower quota is never raised.
            set(layout.quota_file(cgroup), Knob::Quota, quota.min(*original), rationale);
        } else if *original > quota {
            set(layout.quota_file(cgroup), Knob::Quota, quota, &brief);
        }
        // The kernel refuses a quota below the same cgroup's burst.
        if burst.is_some_and(|burst| burst > quota) {
            set(layout.burst_file(cgroup), Knob::Number, quota, &brief);
        }
    }
    desired
}

fn with_long_period(cores: f64, class: &str, rationale: &Arc<Rationale>, snapshot: &Snapshot) -> Vec<Desired> {
    let (quota, period) = (quota_for(cores, LONG_PERIOD), LONG_PERIOD);
    let quota_file = snapshot.layout.quota_file(class);
    if !snapshot.layout.is_v1(Controller::Cpu) {
        return vec![snapshot.desired(
            class,
            quota_file,
            Knob::Bandwidth,
            Value::Bandwidth { quota, period },
            rationale,
        )];
    }
    // The executor raises numbers before it lowers any. So the period is set before the quota, and restored after it.
    let period_file = quota_file.with_file_name("cpu.cfs_period_us");
    vec![
        snapshot.desired(class, period_file, Knob::Period, Value::Amount(period), rationale),
        snapshot.desired(class, quota_file, Knob::Quota, Value::Amount(quota), rationale),
    ]
}

/// The quota in microseconds, rounded to hundredths of a core, which is all that systemd keeps when it reloads.
fn quota_for(cores: f64, period: u64) -> u64 {
    let hundredths = (cores * 100.0).round() as u64;
    (hundredths * period / 100).max(MIN_QUOTA)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Version, describe, layout, snapshot};

    #[test]
    fn a_quota_is_whole_hundredths_of_a_core_and_at_least_a_millisecond() {
        for (cores, period, expected) in [(1.234, 100_000, 123_000), (1.236, 50_000, 62_000), (0.02, 10_000, 1000)] {
            assert_eq!(quota_for(cores, period), expected);
        }
    }

    #[test]
    fn the_default_has_a_long_period_unless_the_class_has_a_quota_of_its_own() {
        for (version, quota, expected) in [
            (Version::V2, UNLIMITED, vec!["cpu.max=250000 500000"]),
            (Version::V1, UNLIMITED, vec!["cpu.cfs_period_us=500000", "cpu.cfs_quota_us=250000"]),
            (Version::V2, 90_000, vec!["cpu.max=50000"]),
        ] {
            let mut snapshot = Snapshot { layout: layout(version).into(), ..snapshot(&[]) };
            let cgroup = snapshot.layout.best_effort();
            snapshot.suppression.quotas =
                vec![ClassQuota { cgroup: cgroup.clone(), quota, period: 100_000, burst: Some(0) }];
            let desired = plan(0.5, Mechanism::default(), &Rationale::new("why"), &snapshot);
            assert_eq!(describe(&desired), Vec::from_iter(expected.iter().map(|file| format!("{cgroup} {file}"))));
        }
    }

    #[test]
    fn whatever_is_above_the_limit_is_lowered_and_nothing_is_raised() {
        const CLASS: &str = "/kubepods/besteffort";
        const BELOW: &str = "/kubepods/besteffort/below";
        for (cgroup, quota, burst, expected) in [
            (CLASS, UNLIMITED, None, vec!["cpu.max=50000"]),
            (CLASS, 20_000, Some(20_000), vec!["cpu.max=20000"]),
            (CLASS, 90_000, Some(80_000), vec!["cpu.max=50000", "cpu.max.burst=50000"]),
            (BELOW, 90_000, Some(50_000), vec!["cpu.max=50000"]),
            (BELOW, 50_000, Some(0), vec![]),
        ] {
            let mut snapshot = snapshot(&[]);
            snapshot.suppression.quotas = vec![ClassQuota { cgroup: cgroup.into(), quota, period: 100_000, burst }];
            let rationale =
                Arc::new(Rationale { reason: "why".into(), affected: vec!["ns/a".into()], protects: Vec::new() });
            let desired = plan(0.5, Mechanism::CfsQuota, &rationale, &snapshot);
            assert_eq!(describe(&desired), Vec::from_iter(expected.iter().map(|file| format!("{cgroup} {file}"))));
            for each in desired {
                assert_eq!(!each.rationale.affected.is_empty(), cgroup == CLASS && each.knob == Knob::Quota);
            }
        }
    }
}
