//! The kernel's reserve of free memory, and how early it starts to reclaim.

use binnacle_api::node_policy::Spec;

use super::{View, Wishes};
use crate::executor::Wish;
use crate::knob::{Knob, Value};

/// In KiB. Less starves the kernel, and more can bring on the OOM killer at once.
const RESERVE: std::ops::RangeInclusive<u64> = 10 << 10..=10 << 20;

pub fn wishes(policy: &Spec, view: &View<'_>) -> Wishes {
    let wish = |name: &str, amount, reason: String| Wish {
        path: view.node.roots.sysctl.join("vm").join(name),
        knob: Knob::Number,
        value: Value::Amount(amount),
        target: Default::default(),
        why: view.why(reason),
    };
    let mut wishes = Vec::from_iter(
        policy
            .watermark_scale_factor
            .map(|factor| wish("watermark_scale_factor", factor.into(), format!("watermarkScaleFactor is {factor}"))),
    );
    if let Some(factor) = policy.min_free_kbytes_factor {
        let total = view.node.memory().map_err(|error| error.to_string())?.total / 1024;
        let reserve = (total * u64::from(factor) / 10000).clamp(*RESERVE.start(), *RESERVE.end());
        wishes.push(wish(
            "min_free_kbytes",
            reserve,
            format!("{total} KiB x {factor} / 10000, kept between 10 MiB and 10 GiB"),
        ));
    }
    Ok(wishes)
}
