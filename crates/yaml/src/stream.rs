//! A file's text to its documents, split as kubectl splits them.

use serde_json::Value;

use crate::alias::AliasBudget;
use crate::document::Document;
use crate::read::read;
use crate::{BYTE_ORDER_MARK, Dialect, Error, count_line_feeds, json};

/// Reads YAML documents, or JSON values one after another. Their texts and separators add up to `text`.
pub fn documents(text: &str) -> Result<Vec<Document<'_>>, Error> {
    if !text.trim_start().starts_with('{') {
        return yaml_documents(text, 0);
    }
    let mut found = Vec::new();
    let Err(json_error) = json::read_documents(text, &mut found) else { return Ok(found) };
    // YAML in flow style starts alike. So kubectl goes on in YAML from where JSON fails, unless two values were JSON.
    let json_text = match &mut found[..] {
        [] => "",
        [first] => {
            // It keeps its text, like the other documents of a YAML file.
            first.is_json = false;
            first.text
        }
        _ => return Err(json_error),
    };
    match yaml_documents(&text[json_text.len()..], count_line_feeds(json_text)) {
        Ok(rest) => found.extend(rest),
        // If neither can read it, whichever got further is the one that was meant.
        Err(yaml_error) if yaml_error.line > json_error.line => return Err(yaml_error),
        Err(_) => return Err(json_error),
    }
    Ok(found)
}

/// The start of a document whose end has not been seen.
struct Start<'a> {
    separator: &'a str,
    /// Where its text begins, after the separator.
    offset: usize,
    lines_before: usize,
}

/// Splits text at its `---` lines, and reads each part. `lines_above` is how many lines of the file come before `text`.
fn yaml_documents(text: &str, lines_above: usize) -> Result<Vec<Document<'_>>, Error> {
    let mut budget = AliasBudget::for_input(text);
    let mut found = Vec::new();
    let mut start = Start { separator: "", offset: 0, lines_before: lines_above };
    let mut offset = 0;
    let mut follows_directive = false;
    for (index, whole_line) in text.split_inclusive('\n').enumerate() {
        // Files that are joined with `cat` bring their byte-order marks along.
        let line = whole_line.trim_start_matches(BYTE_ORDER_MARK);
        if is_separator(line) && !follows_directive {
            if offset > 0 {
                found.push(yaml_document(&start, &text[start.offset..offset], &mut budget)?);
            }
            start = Start { separator: line, offset: offset + whole_line.len(), lines_before: lines_above + index + 1 };
        }
        follows_directive = line.starts_with("%YAML") || line.starts_with("%TAG");
        offset += whole_line.len();
    }
    found.push(yaml_document(&start, &text[start.offset..], &mut budget)?);
    Ok(found)
}

fn yaml_document<'a>(start: &Start<'a>, body: &'a str, budget: &mut AliasBudget) -> Result<Document<'a>, Error> {
    let body = body.trim_start_matches(BYTE_ORDER_MARK);
    let value = if has_only_end_marker(body) {
        Value::Null
    } else {
        read(body, Dialect::Kubectl, budget)
            .map_err(|error| Error::at(start.lines_before + error.line, error.cause + hint(body)))?
    };
    Ok(Document::yaml(start.separator, body, value, start.lines_before))
}

/// Whether a document is empty and ends with `...`, which the parser takes only after the `---` that is cut off here.
fn has_only_end_marker(body: &str) -> bool {
    let content = body.lines().map(|line| line.split(" #").next().unwrap_or_default().trim_end());
    content.filter(|line| !line.is_empty() && !line.starts_with('#')).eq(["..."])
}

/// An addition to an error, for causes that cannot be seen in an editor.
fn hint(text: &str) -> &'static str {
    if text.contains(":\u{a0}") {
        " (a colon is followed by a no-break space, not a plain one)"
    } else if text.contains('\r') && !text.contains('\n') {
        " (the lines end with CR alone; save the file with LF or CRLF)"
    } else {
        ""
    }
}

fn is_separator(line: &str) -> bool {
    line.strip_prefix("---").map(str::trim).is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
}
