//! The values of `--output`. A doc comment on a variant would become part of the help.

use anyhow::Result;
use binnacle_api::text::Text;
use serde_json::{Value, json};

use crate::manifests;

/// The formats of a command that reports: for people, or for programs.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}

/// The formats of a command that prints Kubernetes objects.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ManifestFormat {
    Yaml,
    Json,
}

/// Documents as kubectl prints them in JSON: one alone, and any other number in one List.
pub fn json_manifests(mut documents: Vec<Value>) -> Result<Text> {
    if documents.len() == 1 {
        return Ok(Text::json(&documents.remove(0))?);
    }
    let mut list = json!({"apiVersion": "v1", "kind": "List"});
    list["items"] = documents.into_iter().flat_map(manifests::flatten).collect();
    Ok(Text::json(&list)?)
}
