//! Parses the input one piece at a time: a document, or an item of a large List.
//!
//! Such a stretch of text is a `Part`. Parsed, it is a `Document`, and with its file and its List it is a [`Piece`].

use anyhow::{Result, ensure};
use binnacle_yaml::{AliasBudget, Document, List, Part};
use serde_json::Value;

use super::files::File;
use crate::output::report;

/// As much of the input as is in memory as a value at one time.
pub struct Piece<'a> {
    pub file: &'a File,
    pub document: Document<'a>,
    /// Set if it is an item of a List that is read item by item. A small List is one piece.
    pub membership: Option<Membership<'a>>,
}

/// The place of a piece in its List.
#[derive(Clone, Copy)]
pub struct Membership<'a> {
    pub list: &'a List<'a>,
    pub is_first: bool,
    pub is_last: bool,
}

impl Piece<'_> {
    /// The fields of its List, or null.
    pub fn list_fields(&self) -> &Value {
        self.membership.map_or(&Value::Null, |membership| &membership.list.fields)
    }

    /// Its text, edited to mean a new value.
    pub fn edited_text(&self, changed: &Value) -> Result<String> {
        self.document.edit(changed).map_err(|error| self.file.locate(error))
    }

    /// `file:line` of the value at a path of keys and list indexes.
    pub fn place(&self, path: &[String]) -> String {
        format!("{}:{}", self.file.name, self.document.line_of(path))
    }
}

/// Visits every piece, and stops at the first that cannot be parsed.
pub fn for_each(files: &[File], mut visit: impl FnMut(&Piece<'_>) -> Result<()>) -> Result<()> {
    for file in files {
        let mut has_objects = false;
        for_each_in(file, &|_| true, &mut |piece| {
            has_objects |= !piece.document.value.is_null();
            visit(piece)
        })?;
        if !has_objects {
            // Alone, it is most likely what a failed command before the pipe left.
            ensure!(files.len() > 1, "{}:1: there are no objects", file.name);
            report("warning", format_args!("{} has no objects", file.name));
        }
    }
    Ok(())
}

/// Visits at least those pieces that have one of the words in a key or a value, or whose List has.
pub fn for_each_with(files: &[File], words: &[&str], mut visit: impl FnMut(&Piece<'_>) -> Result<()>) -> Result<()> {
    files.iter().try_for_each(|file| for_each_in(file, &|part| part.may_have(words), &mut visit))
}

fn for_each_in(
    file: &File,
    is_wanted: &dyn Fn(&Part<'_>) -> bool,
    visit: &mut dyn FnMut(&Piece<'_>) -> Result<()>,
) -> Result<()> {
    let locate = |error| file.locate(error);
    let mut budget = AliasBudget::for_input(&file.text);
    for part in binnacle_yaml::parts(&file.text) {
        let part = part.map_err(locate)?;
        if !is_wanted(&part) {
            continue;
        }
        let Some(list) = List::of(&part) else {
            visit(&Piece { file, document: part.read(&mut budget).map_err(locate)?, membership: None })?;
            continue;
        };
        // The items of a list such as a ConfigMapList may take their kind from it.
        let items_state_their_kind = list.fields["kind"] == "List";
        let count = list.items().len();
        for (index, item) in list.items().enumerate().filter(|(_, item)| !items_state_their_kind || is_wanted(item)) {
            let membership = Some(Membership { list: &list, is_first: index == 0, is_last: index + 1 == count });
            visit(&Piece { file, document: item.read(&mut budget).map_err(locate)?, membership })?;
        }
    }
    Ok(())
}

/// Whether the input has exactly one document that is not empty.
pub fn has_one_document(files: &[File]) -> bool {
    let is_filled = |part: &Part<'_>| {
        let read = || part.clone().read(&mut AliasBudget::for_input(part.text));
        List::of(part).is_some() || !read().is_ok_and(|document| document.value.is_null())
    };
    let parts = files.iter().flat_map(|file| binnacle_yaml::parts(&file.text).map_while(Result::ok));
    parts.filter(is_filled).take(2).count() == 1
}
