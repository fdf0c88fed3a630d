//! A collector's ClusterRole, and its binding to the collector's account.

use binnacle_api::resources::CollectorSpec;
use serde_json::{Value, json};

use super::kinds::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING};
use super::parent::Parent;
use crate::collector::rights;
use crate::collector::view::ResourceView;
use crate::names::dns_label;

/// The account that a collector's pods run as.
pub fn collector_account(collector: &Value) -> String {
    let collector = ResourceView(collector);
    match collector.service_account() {
        Some(name) => name.into(),
        None => dns_label("{}-collector", &[collector.name()]),
    }
}

/// The names of a collector's cluster-scoped objects.
pub struct RoleNames {
    /// The name of its ClusterRole.
    pub role: String,
    /// The name of its ClusterRoleBinding.
    pub binding: String,
}

impl RoleNames {
    /// The names for the collector of this namespace and name.
    pub fn of(namespace: &str, collector: &str) -> Self {
        let parts = [collector, namespace];
        Self { role: dns_label("{}-{}-cluster-role", &parts), binding: dns_label("{}-{}-collector", &parts) }
    }
}

/// The role and its binding, or nothing if the config needs no rights.
pub fn objects(parent: &Parent<'_>, spec: &CollectorSpec) -> Vec<Value> {
    let rules = rights::of_config(&spec.config);
    if rules.is_empty() {
        return Vec::new();
    }
    let namespace = &parent.metadata.namespace;
    let RoleNames { role, binding } = RoleNames::of(namespace, &parent.metadata.name);
    let grant = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": parent.service_account(), "namespace": namespace}],
    });
    vec![
        parent.object(CLUSTER_ROLE, &role, json!({"rules": rules})),
        parent.object(CLUSTER_ROLE_BINDING, &binding, grant),
    ]
}
