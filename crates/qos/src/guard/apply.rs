//! Hands a control's plan to the executor.

use binnacle_api::node_audit::Control;

use crate::desired::{Plan, Unsupported};
use crate::executor::Executor;

/// Carries out a plan. A control that the node does not support gets a warning, and its files are restored.
pub fn apply(executor: &mut Executor, control: &Control, plan: Plan, restore_reason: &str) {
    let desired = plan.unwrap_or_else(|Unsupported(why)| {
        executor.warn_unsupported(control.as_str(), why);
        Vec::new()
    });
    executor.apply(control, desired, restore_reason);
}
