//! Which of a resource's existing objects are kept although they were not just applied.

use binnacle_api::json::Lenient;
use serde_json::Value;

use crate::collector::view::ResourceView;
use crate::render::Rendered;
use crate::render::kinds::{ChildKind, SERVICE_ACCOUNT};

/// Whether a resource still needs its object of this kind and name.
pub fn is_wanted(resource: ResourceView<'_>, rendered: &Rendered, kind: &ChildKind, name: &str) -> bool {
    let is_rendered = rendered.objects.iter().any(|each| each["kind"] == kind.name && each["metadata"]["name"] == name);
    // A spec can name the account that was once created for it, which is then not rendered.
    is_rendered || (kind == SERVICE_ACCOUNT && resource.service_account() == Some(name))
}

/// Those of a collector's earlier ConfigMaps that are beyond its `configVersions`, oldest first.
///
/// The newer ones are kept for a rollback.
pub fn expired_configs(collector: ResourceView<'_>, mut earlier: Vec<Value>) -> Vec<Value> {
    earlier.sort_by_cached_key(|config_map| {
        let metadata = &config_map["metadata"];
        // Timestamps are in whole seconds, so the version breaks ties.
        (metadata["creationTimestamp"].text().to_owned(), metadata["resourceVersion"].text().parse::<u64>().ok())
    });
    earlier.truncate(earlier.len().saturating_sub(collector.config_versions()));
    earlier
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::kinds::SERVICE;

    #[test]
    fn what_is_rendered_and_the_named_account_are_wanted() {
        let resource = json!({"spec": {"serviceAccount": "named"}});
        let objects = vec![json!({"kind": "Service", "metadata": {"name": "main"}})];
        let rendered = Rendered { objects, warnings: Vec::new() };
        for (kind, name, expected) in [
            (SERVICE, "main", true),
            (SERVICE, "named", false),
            (SERVICE_ACCOUNT, "named", true),
            (SERVICE_ACCOUNT, "main", false),
        ] {
            assert_eq!(is_wanted(ResourceView(&resource), &rendered, kind, name), expected, "{} {name}", kind.name);
        }
    }

    #[test]
    fn the_oldest_configs_expire() {
        let earlier = [("b", "10"), ("c", "2"), ("b", "9"), ("a", "50")]
            .map(|(created, version)| json!({"metadata": {"creationTimestamp": created, "resourceVersion": version}}));
        for (kept, expected) in [(json!(null), &["50"][..]), (json!(2), &["50", "9"]), (json!(5), &[])] {
            let collector = json!({"spec": {"configVersions": kept}});
            let expired = expired_configs(ResourceView(&collector), earlier.to_vec());
            let versions = Vec::from_iter(expired.iter().map(|each| each["metadata"]["resourceVersion"].text()));
            assert_eq!(versions, expected);
        }
    }
}
