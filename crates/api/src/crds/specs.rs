//! The schema of each kind's `spec`, where it takes more than its Rust type says.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::kind::Kind;
use crate::convert::fields::{RENAMED, SELECTORS, V1BETA1_ONLY};
use crate::json::{put, take};
use crate::resources::{AllocatorSpec, BridgeSpec, CollectorSpec, InstrumentationSpec};
use crate::schema;

impl Kind {
    /// The schema of `spec` in a served version.
    pub fn spec_schema(self, version: &str) -> Option<&'static Value> {
        static INSTRUMENTATION: LazyLock<Value> = LazyLock::new(schema::of::<InstrumentationSpec>);
        static COLLECTOR: LazyLock<Value> = LazyLock::new(collector_schema);
        static V1ALPHA1_COLLECTOR: LazyLock<Value> = LazyLock::new(v1alpha1_collector_schema);
        static ALLOCATOR: LazyLock<Value> = LazyLock::new(schema::of::<AllocatorSpec>);
        static BRIDGE: LazyLock<Value> = LazyLock::new(bridge_schema);
        match (self, version) {
            (Self::Instrumentation, "v1alpha1") => Some(&INSTRUMENTATION),
            (Self::Collector, "v1beta1") => Some(&COLLECTOR),
            (Self::Collector, "v1alpha1") => Some(&V1ALPHA1_COLLECTOR),
            (Self::Allocator, "v1alpha1") => Some(&ALLOCATOR),
            (Self::Bridge, "v1alpha1") => Some(&BRIDGE),
            _ => None,
        }
    }
}

fn collector_schema() -> Value {
    let mut schema = schema::of::<CollectorSpec>();
    // `or_is_empty` ends the rule with a test that lets an empty value pass.
    let not_for_sidecars = |field: &str, or_is_empty: &str| {
        json!({
            "rule": format!("!has(self.mode) || self.mode != 'sidecar' || !has(self.{field}){or_is_empty}"),
            "message": format!(
                "the OpenTelemetry Collector mode is set to sidecar, which does not support the attribute '{field}'"
            ),
        })
    };
    schema["x-kubernetes-validations"] = json!([
        not_for_sidecars("tolerations", " || size(self.tolerations) == 0"),
        not_for_sidecars("priorityClassName", " || self.priorityClassName == ''"),
        not_for_sidecars("affinity", ""),
        not_for_sidecars("additionalContainers", " || size(self.additionalContainers) == 0"),
    ]);
    schema
}

/// From a path in an object to the path of its schema.
fn schema_path(path: &str) -> String {
    path.replace('/', "/properties/")
}

fn v1alpha1_collector_schema() -> Value {
    let mut schema = schema::of::<CollectorSpec>();
    for path in V1BETA1_ONLY {
        take(&mut schema, &schema_path(path));
    }
    let mut set = |path: &str, field: Value| put(&mut schema, &schema_path(path), field);
    set("/config", json!({"type": "string", "description": "The collector's own configuration, as YAML."}));
    for path in ["/minReplicas", "/maxReplicas"] {
        set(path, json!({"type": "integer", "format": "int32", "description": "Use autoscaler instead."}));
    }
    for path in SELECTORS {
        set(path, json!({"type": "object", "additionalProperties": {"type": "string"}}));
    }
    for renamed in RENAMED {
        if let Some(field) = take(&mut schema, &schema_path(renamed.v1beta1)) {
            put(&mut schema, &schema_path(renamed.v1alpha1), field);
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
