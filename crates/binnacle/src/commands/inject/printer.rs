//! What the formats of `inject` have in common.

use anyhow::Result;
use serde_json::Value;

use crate::manifests::Piece;

/// One format of the output. It adds to `out` as much as it can of what it is given.
pub trait Printer {
    /// Takes the next piece of the input, and its new value if it changes.
    fn add(&mut self, piece: &Piece<'_>, changed: Option<Value>, out: &mut String) -> Result<()>;

    /// Adds whatever comes after the last piece.
    fn finish(&mut self, _out: &mut String) {}
}
