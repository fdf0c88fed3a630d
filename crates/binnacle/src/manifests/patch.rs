//! Applies a plan's JSON patch, as the API server would.

use anyhow::Result;
use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation};
use serde::Deserialize;
use serde_json::Value;

/// An operation of a plan's patch. The library's own type would build each value twice in reading it.
#[derive(Deserialize)]
struct Operation {
    op: Kind,
    path: PointerBuf,
    #[serde(default)]
    value: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Add,
    Remove,
}

/// Patches a pod, which an error leaves half changed.
pub fn apply(pod: &mut Value, patch: &[u8]) -> Result<()> {
    for Operation { op, path, value } in serde_json::from_slice::<Vec<Operation>>(patch)? {
        let operation = match op {
            Kind::Add => PatchOperation::Add(AddOperation { path, value }),
            Kind::Remove => PatchOperation::Remove(RemoveOperation { path }),
        };
        json_patch::patch_unsafe(pod, &[operation])?;
    }
    Ok(())
}
