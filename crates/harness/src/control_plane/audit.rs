//! The API server's audit log, which records the requests of the operators' service accounts.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

/// Writes the policy that says which requests are recorded.
pub fn write_policy(folder: &Path) -> Result<()> {
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            {"level": "Metadata", "userGroups": ["system:serviceaccounts:binnacle-system"]},
            {"level": "Metadata", "users": ["system:serviceaccount:default:peer"]},
        ],
    });
    Ok(fs::write(folder.join("audit.json"), policy.to_string())?)
}

/// The requests so far, each as `verb resource namespace/name`. A line that is still being written is left out.
pub fn requests(folder: &Path) -> Result<Vec<String>> {
    let log = fs::read_to_string(folder.join("audit.log"))?;
    let events = log.lines().filter_map(|line| serde_json::from_str(line).ok());
    Ok(events.map(|event| describe(&event)).collect())
}

fn describe(event: &Value) -> String {
    let verb = event["verb"].as_str().unwrap_or_default();
    let object = |key: &str| event["objectRef"][key].as_str().unwrap_or_default();
    format!("{verb} {} {}/{}", object("resource"), object("namespace"), object("name"))
}
