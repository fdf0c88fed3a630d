//! The CustomResourceDefinitions, made from the types in [`crate::resources`].

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::convert::{RENAMED, SELECTORS, V1BETA1_ONLY, take};
use crate::resources::{
    AllocatorSpec, BridgeSpec, CollectorSpec, InstrumentationSpec, InstrumentationStatus, WorkloadStatus,
};
use crate::schema;

pub const GROUP: &str = "opentelemetry.io";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Instrumentation,
    Collector,
    Allocator,
    Bridge,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Instrumentation, Self::Collector, Self::Allocator, Self::Bridge];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Instrumentation => "Instrumentation",
            Self::Collector => "OpenTelemetryCollector",
            Self::Allocator => "TargetAllocator",
            Self::Bridge => "OpAMPBridge",
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Instrumentation => "instrumentations",
            Self::Collector => "opentelemetrycollectors",
            Self::Allocator => "targetallocators",
            Self::Bridge => "opampbridges",
        }
    }

    /// The version that is stored, and that binnacle reads.
    pub fn version(self) -> &'static str {
        if self == Self::Collector { "v1beta1" } else { "v1alpha1" }
    }

    pub fn api_version(self) -> &'static str {
        if self == Self::Collector { "opentelemetry.io/v1beta1" } else { "opentelemetry.io/v1alpha1" }
    }

    /// The label `app.kubernetes.io/component` of the pods that it runs.
    pub fn component(self) -> &'static str {
        match self {
            Self::Instrumentation => "",
            Self::Collector => "opentelemetry-collector",
            Self::Allocator => "opentelemetry-targetallocator",
            Self::Bridge => "opentelemetry-opamp-bridge",
        }
    }

    pub fn crd_name(self) -> String {
        format!("{}.{GROUP}", self.plural())
    }

    /// The schema of `spec` in a served version.
    pub fn spec_schema(self, version: &str) -> Option<&'static Value> {
        static INSTRUMENTATION: LazyLock<Value> = LazyLock::new(schema::of::<InstrumentationSpec>);
        static COLLECTOR: LazyLock<Value> = LazyLock::new(collector_schema);
        static OLD_COLLECTOR: LazyLock<Value> = LazyLock::new(old_collector_schema);
        static ALLOCATOR: LazyLock<Value> = LazyLock::new(schema::of::<AllocatorSpec>);
        static BRIDGE: LazyLock<Value> = LazyLock::new(bridge_schema);
        match (self, version) {
            (Self::Instrumentation, "v1alpha1") => Some(&INSTRUMENTATION),
            (Self::Collector, "v1beta1") => Some(&COLLECTOR),
            (Self::Collector, "v1alpha1") => Some(&OLD_COLLECTOR),
            (Self::Allocator, "v1alpha1") => Some(&ALLOCATOR),
            (Self::Bridge, "v1alpha1") => Some(&BRIDGE),
            _ => None,
        }
    }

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
            spec["conversion"] = webhook.map_or(json!({"strategy": "None"}), |client| {
                json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}})
            });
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
        let column = |&(name, path): &(&str, &str)| json!({"name": name, "jsonPath": path, "type": if name == "Age" { "date" } else { "string" }});
        json!({
            "name": version,
            "served": true,
            "storage": version == self.version(),
            "additionalPrinterColumns": self.columns().iter().map(column).collect::<Value>(),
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

    fn columns(self) -> &'static [(&'static str, &'static str)] {
        const AGE: (&str, &str) = ("Age", ".metadata.creationTimestamp");
        const VERSION: (&str, &str) = ("Version", ".status.version");
        const IMAGE: (&str, &str) = ("Image", ".status.image");
        const MANAGEMENT: (&str, &str) = ("Management", ".spec.managementState");
        const PODS: (&str, &str) = ("Pods", ".status.availability.reason");
        const RECONCILED: (&str, &str) = ("Reconciled", ".status.conditions[0].status");
        match self {
            Self::Instrumentation => &[
                AGE,
                ("Endpoint", ".spec.exporter.endpoint"),
                ("Sampler", ".spec.sampler.type"),
                ("Sampler Arg", ".spec.sampler.argument"),
            ],
            Self::Collector => &[
                ("Mode", ".spec.mode"),
                VERSION,
                ("Ready", ".status.scale.statusReplicas"),
                AGE,
                IMAGE,
                MANAGEMENT,
                PODS,
                RECONCILED,
            ],
            Self::Allocator => &[AGE, IMAGE, MANAGEMENT, PODS, RECONCILED],
            Self::Bridge => &[AGE, VERSION, ("Endpoint", ".spec.endpoint"), PODS, RECONCILED],
        }
    }
}

/// Those of `binnacle.dev`.
pub fn own() -> [Value; 2] {
    [crate::policy::crd(), crate::node_policy::crd()]
}

fn collector_schema() -> Value {
    let mut schema = schema::of::<CollectorSpec>();
    let rule = |field: &str, unset: &str| {
        json!({
            "rule": format!("!has(self.mode) || self.mode != 'sidecar' || !has(self.{field}){unset}"),
            "message": format!(
                "the OpenTelemetry Collector mode is set to sidecar, which does not support the attribute '{field}'"
            ),
        })
    };
    schema["x-kubernetes-validations"] = json!([
        rule("tolerations", " || size(self.tolerations) == 0"),
        rule("priorityClassName", " || self.priorityClassName == ''"),
        rule("affinity", ""),
        rule("additionalContainers", " || size(self.additionalContainers) == 0"),
    ]);
    schema
}

/// From a path in an object to the path of its schema.
fn in_schema(path: &str) -> String {
    path.replace('/', "/properties/")
}

fn old_collector_schema() -> Value {
    let mut schema = schema::of::<CollectorSpec>();
    for path in V1BETA1_ONLY {
        take(&mut schema, &in_schema(path));
    }
    let mut set = |path: &str, field: Value| crate::convert::put(&mut schema, &in_schema(path), field);
    set("/config", json!({"type": "string", "description": "The collector's own configuration, as YAML."}));
    for path in ["/minReplicas", "/maxReplicas"] {
        set(path, json!({"type": "integer", "format": "int32", "description": "Use autoscaler instead."}));
    }
    for path in SELECTORS {
        set(path, json!({"type": "object", "additionalProperties": {"type": "string"}}));
    }
    for (old, new) in RENAMED {
        if let Some(field) = take(&mut schema, &in_schema(new)) {
            crate::convert::put(&mut schema, &in_schema(old), field);
        }
    }
    schema
}

fn bridge_schema() -> Value {
    let mut schema = schema::of::<BridgeSpec>();
    for field in BridgeSpec::WITHOUT {
        take(&mut schema, &format!("/properties/{field}"));
    }
    take(&mut schema, "/properties/ipFamilyPolicy/default");
    take(&mut schema, "/properties/replicas/default");
    take(&mut schema, "/properties/ports/items/properties/hostPort");
    schema["properties"]["replicas"]["maximum"] = 1.into();
    schema
}
