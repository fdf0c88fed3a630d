//! Gives the copy of an anchor the Flux markers of the original. Without them, Flux would update only one of two images.

use crate::outline::{Node, Shape};
use crate::text::{comments, line_after};

/// What the comment of each marker has.
const MARKER: &str = "$imagepolicy";

/// Adds a marker to each line of a copy whose field and value have one in the document.
pub(super) fn copy_markers(text: &str, root: &Node, copy: String) -> String {
    if !text.contains(MARKER) {
        return copy;
    }
    let mut markers = Vec::new();
    find(text, root, &mut markers);
    let mark = |line: &str| {
        let content = line.trim_end();
        let field = without_quotes(content.trim_start_matches([' ', '-']));
        match markers.iter().find(|marker| marker.field == field) {
            Some(marker) => format!("{content} {}{}", marker.comment, &line[content.len()..]),
            None => line.into(),
        }
    };
    copy.split_inclusive('\n').map(mark).collect()
}

struct Marker<'a> {
    /// The marked field, as in `image: shop/cart:1.0`.
    field: String,
    comment: &'a str,
}

fn find<'a>(text: &'a str, node: &Node, markers: &mut Vec<Marker<'a>>) {
    for entry in node.entries() {
        let value = &entry.value;
        if matches!(value.shape, Shape::Scalar(_))
            && let Some(comment) = comments(line_after(text, value.span.end)).find(|comment| comment.contains(MARKER))
        {
            let field = format!("{}: {}", entry.name(), text.get(value.span.clone()).unwrap_or_default());
            markers.push(Marker { field: without_quotes(&field), comment });
        }
        find(text, value, markers);
    }
}

fn without_quotes(text: &str) -> String {
    text.replace(['"', '\''], "")
}
