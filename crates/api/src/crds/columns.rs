//! The columns that `kubectl get` shows.

use serde_json::Value;

use super::kind::Kind;
use crate::crd_parts::{AGE, Column};

const fn text(name: &'static str, path: &'static str) -> Column<'static> {
    Column { name, path, data_type: "string" }
}

const VERSION: Column<'_> = text("Version", ".status.version");
const IMAGE: Column<'_> = text("Image", ".status.image");
const MANAGEMENT: Column<'_> = text("Management", ".spec.managementState");
const PODS: Column<'_> = text("Pods", ".status.availability.reason");
const RECONCILED: Column<'_> = text("Reconciled", ".status.conditions[0].status");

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
    columns.iter().map(Column::to_json).collect()
}
