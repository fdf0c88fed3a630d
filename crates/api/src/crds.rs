//! The CustomResourceDefinitions, made from the types in [`crate::resources`].

mod columns;
mod kind;
mod specs;

use serde_json::{Value, json};

pub use self::kind::{GROUP, Kind};
use crate::resources::{InstrumentationStatus, WorkloadStatus};
use crate::schema;

impl Kind {
    /// Builds the CustomResourceDefinition.
    ///
    /// `webhook` is the `clientConfig` of the conversion webhook. Without one, only the stored version is served.
    pub fn crd(self, webhook: Option<&Value>) -> Value {
        let mut crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": self.crd_name(), "labels": {"app.kubernetes.io/name": "binnacle"}},
            "spec": {
                "group": GROUP,
                "names": {
                    "kind": self.name(),
                    "listKind": format!("{}List", self.name()),
                    "plural": self.plural(),
                    "singular": self.name().to_lowercase(),
                },
                "scope": "Namespaced",
                "versions": [self.crd_version(self.version())],
            },
        });
        let spec = &mut crd["spec"];
        if self == Self::Instrumentation {
            spec["names"]["shortNames"] = json!(["otelinst", "otelinsts"]);
        }
        if self == Self::Collector {
            spec["names"]["shortNames"] = json!(["otelcol", "otelcols"]);
            let mut old = self.crd_version("v1alpha1");
            old["served"] = webhook.is_some().into();
            old["deprecated"] = true.into();
            old["deprecationWarning"] = "OpenTelemetryCollector v1alpha1 is deprecated. Migrate to v1beta1.".into();
            spec["versions"] = json!([old, spec["versions"][0]]);
            spec["conversion"] = match webhook {
                Some(client) => json!({
                    "strategy": "Webhook",
                    "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client},
                }),
                None => json!({"strategy": "None"}),
            };
        }
        crd
    }

    fn crd_version(self, version: &str) -> Value {
        let status = match self {
            Self::Instrumentation => schema::of::<InstrumentationStatus>(),
            _ => schema::of::<WorkloadStatus>(),
        };
        let mut subresources = json!({"status": {}});
        if self == Self::Collector {
            subresources["scale"] = json!({
                "specReplicasPath": ".spec.replicas",
                "statusReplicasPath": ".status.scale.replicas",
                "labelSelectorPath": ".status.scale.selector",
            });
        }
        json!({
            "name": version,
            "served": true,
            "storage": version == self.version(),
            "additionalPrinterColumns": columns::of(self),
            "subresources": subresources,
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {
                "apiVersion": {"type": "string"},
                "kind": {"type": "string"},
                "metadata": {"type": "object"},
                "spec": self.spec_schema(version),
                "status": status,
            }}},
        })
    }
}

/// The CustomResourceDefinitions of binnacle's own group, `binnacle.dev`.
pub fn own() -> Vec<Value> {
    vec![
        crate::policy::crd(),
        crate::hold::crd(),
        crate::review::crd(),
        crate::node_policy::crd(),
        crate::inventory::report::crd(),
        crate::inventory::workload::crd(),
    ]
}
