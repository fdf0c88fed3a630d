//! The columns that `kubectl get` shows.

use serde_json::{Value, json};

use super::kind::Kind;

struct Column {
    name: &'static str,
    json_path: &'static str,
    data_type: &'static str,
}

const fn text(name: &'static str, json_path: &'static str) -> Column {
    Column { name, json_path, data_type: "string" }
}

const AGE: Column = Column { name: "Age", json_path: ".metadata.creationTimestamp", data_type: "date" };
const VERSION: Column = text("Version", ".status.version");
const IMAGE: Column = text("Image", ".status.image");
const MANAGEMENT: Column = text("Management", ".spec.managementState");
const PODS: Column = text("Pods", ".status.availability.reason");
const RECONCILED: Column = text("Reconciled", ".status.conditions[0].status");

/// The `additionalPrinterColumns` of a kind.
pub fn of(kind: Kind) -> Value {
    let columns = match kind {
        Kind::Instrumentation => vec![
            AGE,
            text("Endpoint", ".spec.exporter.endpoint"),
            text("Sampler", ".spec.sampler.type"),
            text("Sampler Arg", ".spec.sampler.argument"),
        ],
        Kind::Collector => vec![
            text("Mode", ".spec.mode"),
            VERSION,
            text("Ready", ".status.scale.statusReplicas"),
            AGE,
            IMAGE,
            MANAGEMENT,
            PODS,
            RECONCILED,
        ],
        Kind::Allocator => vec![AGE, IMAGE, MANAGEMENT, PODS, RECONCILED],
        Kind::Bridge => vec![AGE, VERSION, text("Endpoint", ".spec.endpoint"), PODS, RECONCILED],
    };
    columns
        .iter()
        .map(|column| json!({"name": column.name, "jsonPath": column.json_path, "type": column.data_type}))
        .collect()
}
