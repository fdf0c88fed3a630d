//! Puts the limit on the BestEffort class as a CPU quota.

use std::sync::Arc;

use crate::desired::{Desired, Rationale};
use crate::knob::{Knob, Value};
use crate::snapshot::{ClassQuota, Snapshot};

/// The least quota that the kernel takes, in microseconds.
const MIN_QUOTA: u64 = 1000;

/// The quotas and bursts that hold the class to `cores`.
pub fn plan(cores: f64, rationale: &Arc<Rationale>, snapshot: &Snapshot) -> Vec<Desired> {
    let layout = &snapshot.layout;
    let class = layout.best_effort();
    // Only the record of the class's own quota lists the affected pods.
    let brief = Rationale::new(&rationale.reason);
    let mut desired = Vec::new();
    for ClassQuota { cgroup, quota: original, period, burst } in &snapshot.suppression.quotas {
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

/// The quota in microseconds, rounded to hundredths of a core, which is all that systemd keeps when it reloads.
fn quota_for(cores: f64, period: u64) -> u64 {
    let hundredths = (cores * 100.0).round() as u64;
    (hundredths * period / 100).max(MIN_QUOTA)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knob::UNLIMITED;
    use crate::testing::{describe, snapshot};

    #[test]
    fn a_quota_is_whole_hundredths_of_a_core_and_at_least_a_millisecond() {
        for (cores, period, expected) in [(1.234, 100_000, 123_000), (1.236, 50_000, 62_000), (0.02, 10_000, 1000)] {
            assert_eq!(quota_for(cores, period), expected);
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
            let rationale = Arc::new(Rationale { reason: "why".into(), affected: vec!["ns/a".into()] });
            let desired = plan(0.5, &rationale, &snapshot);
            assert_eq!(describe(&desired), Vec::from_iter(expected.iter().map(|file| format!("{cgroup} {file}"))));
            for each in desired {
                assert_eq!(!each.rationale.affected.is_empty(), cgroup == CLASS && each.knob == Knob::Quota);
            }
        }
    }
}
