//! `inject -o yaml`: the input's own text, edited. A file of JSON is written as YAML.

use anyhow::Result;
use binnacle_yaml::{Part, Style, write};
use serde_json::{Value, json};

use super::printer::Printer;
use crate::manifests::{Membership, Piece};

/// Prints documents one after another.
#[derive(Default)]
pub struct Yaml {
    has_document: bool,
    /// Whether the text so far ends in the middle of a line, as a file may.
    is_in_line: bool,
}

impl Printer for Yaml {
    fn add(&mut self, piece: &Piece<'_>, changed: Option<Value>, out: &mut String) -> Result<()> {
        let part = &piece.document.part;
        match piece.membership {
            None => self.start_document(part, out),
            Some(Membership { list, is_first: true, .. }) => self.start_document(&list.part, out),
            Some(_) => {}
        }
        if part.is_in_json_file {
            add_as_yaml(changed.as_ref().unwrap_or(&piece.document.value), piece.membership, out);
        } else {
            add_own_text(piece, changed, out)?;
        }
        if let Some(last) = out.chars().next_back() {
            self.is_in_line = last != '\n';
        }
        Ok(())
    }
}

impl Yaml {
    fn start_document(&mut self, part: &Part<'_>, out: &mut String) {
        if self.is_in_line {
            out.push('\n');
        }
        out.push_str(if part.separator.is_empty() && self.has_document { "---\n" } else { part.separator });
        self.has_document = true;
    }
}

fn add_own_text(piece: &Piece<'_>, changed: Option<Value>, out: &mut String) -> Result<()> {
    if piece.membership.is_some() {
        out.push_str(piece.document.part.separator);
    }
    match changed {
        Some(value) => out.push_str(&piece.edited_text(&value)?),
        None => out.push_str(piece.document.part.text),
    }
    if let Some(Membership { list, is_last: true, .. }) = piece.membership {
        out.push_str(list.after_items());
    }
    Ok(())
}

fn add_as_yaml(value: &Value, membership: Option<Membership<'_>>, out: &mut String) {
    let Some(Membership { list, is_first, is_last }) = membership else {
        return out.push_str(&write(value, Style::MANIFEST));
    };
    let write_field = |(key, field): (&String, &Value)| write(&json!({key: field}), Style::MANIFEST);
    let fields = || list.fields.as_object().into_iter().flatten();
    if is_first {
        out.extend(fields().take_while(|(key, _)| *key != "items").map(write_field));
        out.push_str("items:\n");
    }
    out.push_str(&write(&json!([value]), Style::MANIFEST));
    if is_last {
        out.extend(fields().skip_while(|(key, _)| *key != "items").skip(1).map(write_field));
    }
}
