//! Gives a copy of a marked field its Flux marker, as in an added container. Without it, Flux would update only one of two images.

use std::collections::HashMap;

use crate::outline::{Node, Shape};
use crate::text::{comments, line_after};

/// What the comment of each marker has.
const MARKER: &str = "$imagepolicy";

/// The comments of a document's marked fields. Each field is written as in `image: shop/cart:1.0`.
#[derive(Default)]
pub(super) struct Markers<'a>(HashMap<String, &'a str>);

impl<'a> Markers<'a> {
    /// Finds the markers in a document.
    pub fn of(text: &'a str, root: &Node) -> Self {
        let mut markers = Self::default();
        if text.contains(MARKER) {
            markers.find(text, root);
        }
        markers
    }

    /// Adds a marker to each of some new lines whose field and value have one in the document.
    pub fn add_to(&self, lines: String) -> String {
        if self.0.is_empty() {
            return lines;
        }
        let mark = |line: &str| {
            let content = line.trim_end();
            match self.0.get(&without_quotes(content.trim_start_matches([' ', '-']))) {
                Some(comment) => format!("{content} {comment}{}", &line[content.len()..]),
                None => line.into(),
            }
        };
        lines.split_inclusive('\n').map(mark).collect()
    }

    fn find(&mut self, text: &'a str, node: &Node) {
        for entry in node.entries() {
            let value = &entry.value;
            if matches!(value.shape, Shape::Scalar(_))
                && let Some(comment) = comments(line_after(text, value.span.end)).find(|each| each.contains(MARKER))
            {
                let field = format!("{}: {}", entry.name(), text.get(value.span.clone()).unwrap_or_default());
                self.0.entry(without_quotes(&field)).or_insert(comment);
            }
            self.find(text, value);
        }
    }
}

fn without_quotes(text: &str) -> String {
    text.replace(['"', '\''], "")
}
