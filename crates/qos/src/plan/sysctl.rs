//! The sysctls for the kernel's reserve of free memory, and for how early it starts to reclaim.

use binnacle_api::node_audit::Target;
use binnacle_api::node_policy::Spec;

use crate::desired::{Desired, Plan};
use crate::knob::{Knob, Value};
use crate::snapshot::Snapshot;

/// A smaller reserve would starve the kernel.
const MIN_RESERVE_KIB: u64 = 10 << 10;
/// A larger reserve can bring on the OOM killer at once.
const MAX_RESERVE_KIB: u64 = 10 << 20;

/// Sets `vm.watermark_scale_factor` and `vm.min_free_kbytes`.
pub fn plan(spec: &Spec, snapshot: &Snapshot) -> Plan {
    let sysctl = |name: &str, amount: u64, reason: String| Desired {
        path: snapshot.layout.roots.sysctl.join("vm").join(name),
        knob: Knob::Number,
        value: Value::Amount(amount),
        target: Target::default(),
        rationale: snapshot.rationale(reason),
    };
    let mut desired = Vec::new();
    if let Some(factor) = spec.watermark_scale_factor {
        desired.push(sysctl("watermark_scale_factor", factor.into(), format!("watermarkScaleFactor is {factor}")));
    }
    if let Some(factor) = spec.min_free_kbytes_factor {
        let total_kib = snapshot.survey.total_memory()? / 1024;
        let reserve = (total_kib * u64::from(factor) / 10000).clamp(MIN_RESERVE_KIB, MAX_RESERVE_KIB);
        let reason = format!("{total_kib} KiB x {factor} / 10000, kept between 10 MiB and 10 GiB");
        desired.push(sysctl("min_free_kbytes", reserve, reason));
    }
    Ok(desired)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::node::Memory;
    use crate::testing::{describe, snapshot, spec};

    #[test]
    fn the_reserve_is_a_share_of_the_memory_within_bounds() {
        for (policy, gibibytes, expected) in [
            (json!({}), 8, vec![]),
            (json!({"watermarkScaleFactor": 150}), 8, vec!["/sys/vm watermark_scale_factor=150"]),
            (json!({"minFreeKbytesFactor": 100}), 8, vec!["/sys/vm min_free_kbytes=83886"]),
            (json!({"minFreeKbytesFactor": 1}), 8, vec!["/sys/vm min_free_kbytes=10240"]),
            (json!({"minFreeKbytesFactor": 1000}), 1024, vec!["/sys/vm min_free_kbytes=10485760"]),
        ] {
            let mut snapshot = snapshot(&[]);
            snapshot.survey.memory = Some(Ok(Memory { total: gibibytes << 30, working_set: 0 }));
            assert_eq!(describe(&plan(&spec(policy), &snapshot).unwrap()), expected);
        }
    }
}
