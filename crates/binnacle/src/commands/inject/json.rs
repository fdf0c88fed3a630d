//! `inject -o json`: as kubectl prints objects, a single document as it is, and any other number in one List.

use anyhow::Result;
use binnacle_api::text::escape;
use serde_json::{Value, json};

use super::printer::Printer;
use crate::manifests::{self, Piece};

/// The line of a List's `items` when it has none. No other line of a List can start alike.
const NO_ITEMS: &str = "\n  \"items\": []";

/// Prints one JSON value, item by item.
pub struct Json {
    has_one_document: bool,
    state: State,
}

enum State {
    NothingPrinted,
    /// A List's items have begun. This is the text that follows them.
    InItems {
        rest: String,
    },
    Complete,
}

impl Json {
    pub fn new(has_one_document: bool) -> Self {
        Self { has_one_document, state: State::NothingPrinted }
    }

    /// Adds an item. `list` has the other fields of its List.
    fn add_item(&mut self, item: &Value, list: &Value, out: &mut String) -> Result<()> {
        if matches!(self.state, State::NothingPrinted) {
            let list = indented(list, "")?;
            let (start, rest) = list.split_once(NO_ITEMS).unwrap_or_default();
            *out += &format!("{start}\n  \"items\": [\n");
            self.state = State::InItems { rest: rest.into() };
        } else {
            out.push_str(",\n");
        }
        out.push_str(&indented(item, "    ")?);
        Ok(())
    }
}

impl Printer for Json {
    fn add(&mut self, piece: &Piece<'_>, changed: Option<Value>, out: &mut String) -> Result<()> {
        let value = changed.unwrap_or_else(|| piece.document.value.clone());
        if value.is_null() {
            return Ok(());
        }
        if !self.has_one_document {
            let objects = manifests::flatten(value, piece.list_fields());
            objects.iter().try_for_each(|object| self.add_item(object, &empty_list(), out))
        } else if piece.membership.is_some() {
            self.add_item(&value, piece.list_fields(), out)
        } else {
            out.push_str(&indented(&value, "")?);
            self.state = State::Complete;
            Ok(())
        }
    }

    fn finish(&mut self, out: &mut String) {
        *out += &match &self.state {
            State::NothingPrinted => format!("{:#}\n", empty_list()),
            State::InItems { rest } => format!("\n  ]{rest}\n"),
            State::Complete => "\n".into(),
        };
    }
}

fn empty_list() -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": []})
}

/// A value as lines that are safe for a terminal, each after `margin`. The last has no line feed.
fn indented(value: &Value, margin: &str) -> Result<String> {
    let mut out = String::new();
    for line in serde_json::to_string_pretty(value)?.lines() {
        out.extend([margin, &escape(line), "\n"]);
    }
    out.pop();
    Ok(out)
}
