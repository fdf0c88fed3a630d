//! Writes audit records to standard error, whatever the log level.

mod journal;

use binnacle_api::audit::{Action, Cause, Record, Target};
use binnacle_api::json::Lenient;
use binnacle_api::text::Text;
use binnacle_daemon::log;
use binnacle_plan::reconcile::drift;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

pub use self::journal::{Change, Journal};

/// Writes nothing if nothing changed. Without an `owner`, the object is its own.
pub fn record(
    actor: &str,
    owner: Option<Target>,
    kind: &str,
    before: Option<&Value>,
    after: Option<&Value>,
    reason: Cause,
) {
    let (action, object, fields) = match (before, after) {
        (Some(before), Some(after)) => (Action::Update, after, drift::changed_fields(before, after)),
        (None, Some(after)) => (Action::Create, after, Vec::new()),
        (Some(before), None) => (Action::Delete, before, Vec::new()),
        (None, None) => return,
    };
    if action == Action::Update && fields.is_empty() {
        return;
    }
    let text = |object: &Value, key: &str| object["metadata"][key].text().to_owned();
    let target = target(kind, object);
    write_line(&Record {
        time: Timestamp::now().to_string(),
        actor: actor.into(),
        action,
        owner: owner.unwrap_or_else(|| target.clone()),
        target,
        before: before.map(|object| text(object, "resourceVersion")),
        after: after.map(|object| text(object, "resourceVersion")),
        fields,
        reason,
        recovered: false,
    });
}

fn target(kind: &str, object: &Value) -> Target {
    let metadata = &object["metadata"];
    Target { kind: kind.into(), namespace: metadata["namespace"].text().into(), name: metadata["name"].text().into() }
}

fn write_line(record: &Record) {
    let line = json!({"timestamp": record.time, "level": "INFO", "message": "audit", "audit": record});
    log::write(Text::line(line).as_bytes());
    // A line that is only queued would be lost with the process.
    log::flush();
}
