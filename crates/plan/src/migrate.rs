//! What would differ if binnacle took over another operator's workloads and pods. Only names are given, never values.

mod difference;
mod pod;
mod workload;

use binnacle_api::keys;
use serde_json::Value;

pub use self::pod::{PodChanges, pod_changes};
pub use self::workload::restarting_changes;
use crate::collector::config;
use crate::collector::view::ResourceView;

/// Whether a sidecar's config holds `$$` or `$(VAR)`, which the kubelet expands under the OpenTelemetry Operator only.
pub fn relies_on_expansion(collector: &Value) -> bool {
    let collector = ResourceView(collector);
    let keeps_expansion =
        collector.annotation(keys::KUBELET_EXPANSION).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    if !collector.is_sidecar() || keeps_expansion {
        return false;
    }
    let text = config::text(collector.config());
    text.contains("$$") || text.contains("$(")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_sidecar_that_has_not_opted_in_relies_on_expansion() {
        for (mode, annotation, setting, expected) in [
            ("sidecar", "", "$(HOST)", true),
            ("sidecar", "", "$$1", true),
            ("sidecar", "", "${env:HOST}", false),
            ("sidecar", "True", "$(HOST)", false),
            ("deployment", "", "$(HOST)", false),
        ] {
            let collector = json!({
                "metadata": {"annotations": {keys::KUBELET_EXPANSION: annotation}},
                "spec": {"mode": mode, "config": {"exporters": {"otlp": {"endpoint": setting}}}},
            });
            assert_eq!(relies_on_expansion(&collector), expected, "{collector}");
        }
    }
}
