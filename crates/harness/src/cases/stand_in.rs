//! CRDs that take any content, in place of those of other projects.

use anyhow::Result;
use serde_json::json;

use crate::control_plane::ControlPlane;

/// Another project's kind of resource, for which a schemaless CRD will do.
pub struct StandIn<'a> {
    /// Its API group.
    pub group: &'a str,
    /// The one version that is served.
    pub version: &'a str,
    /// Its kind. One that ends in `Class` is cluster-scoped.
    pub kind: &'a str,
}

impl StandIn<'_> {
    /// Installs the CRD unless there is one of its name, and waits until the resource is served.
    pub async fn install(&self, plane: &ControlPlane) -> Result<()> {
        let Self { group, version, kind } = self;
        let is_class = kind.ends_with("Class");
        let plural = kind.to_lowercase() + if is_class { "es" } else { "s" };
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}},
            "spec": {
                "group": group,
                "scope": if is_class { "Cluster" } else { "Namespaced" },
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
            },
        });
        let path = plane.admin.path(&crd, "").await?;
        let is_installed = plane.admin.api.get(&path).await?.is_some();
        if !is_installed {
            plane.admin.apply(&crd, "").await?;
        }
        plane.admin.await_object(&format!("/apis/{group}/{version}/{plural}")).await?;
        Ok(())
    }
}
