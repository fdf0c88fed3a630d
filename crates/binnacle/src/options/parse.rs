//! Parsers of the values of settings and flags.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;

use crate::manifests::File;

/// Parses a boolean in any of Go's spellings.
pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Parses a duration that is longer than zero.
pub fn duration(text: &str) -> Result<Duration> {
    match binnacle_api::duration::parse(text) {
        Some(duration) if !duration.is_zero() => Ok(duration),
        _ => bail!("{text:?} is not a duration such as 90s or 5m"),
    }
}

/// Parses JSON, or `@` and the path of a file of it. An empty flag, as a chart leaves it, gives `None`.
pub fn json<T: DeserializeOwned>(text: &str) -> Result<Option<T>> {
    if let Some(path) = text.strip_prefix('@') {
        let file = File::read(Path::new(path))?;
        return serde_json::from_str(&file.text).with_context(|| path.to_owned());
    }
    if text.trim().is_empty() {
        return Ok(None);
    }
    Ok(serde_json::from_str(text)?)
}
