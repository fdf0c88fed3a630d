//! A file's text to its documents, split as kubectl splits them.

use std::rc::Rc;

use serde_json::value::RawValue;

use crate::alias::AliasBudget;
use crate::document::Document;
use crate::part::{Part, Syntax};
use crate::{BYTE_ORDER_MARK, Error, count_line_feeds, json};

/// Reads all YAML documents, or JSON values one after another. Their texts and separators add up to `text`.
pub fn documents(text: &str) -> Result<Vec<Document<'_>>, Error> {
    let mut budget = AliasBudget::for_input(text);
    parts(text).map(|part| part?.read(&mut budget)).collect()
}

/// Finds the documents one by one, and leaves it to the caller to read them.
pub fn parts(text: &str) -> Box<dyn Iterator<Item = Result<Part<'_>, Error>> + '_> {
    if !text.trim_start().starts_with('{') {
        return Box::new(yaml_parts(text, 0, None).map(Ok));
    }
    let mut values = json_parts(text).peekable();
    // YAML in flow style starts alike. So kubectl goes on in YAML from where JSON fails, unless two values were JSON.
    match (values.next(), values.peek()) {
        (Some(Err(error)), _) => Box::new(yaml_parts(text, 0, Some(error.into())).map(Ok)),
        (Some(Ok(first)), Some(Err(error))) => {
            let rest = yaml_parts(text, first.text.len(), Some(error.clone().into()));
            Box::new([Part { is_in_json_file: false, ..first }].into_iter().chain(rest).map(Ok))
        }
        (first, _) => Box::new(first.into_iter().chain(values)),
    }
}

/// Finds the JSON values of a text, until it ends or is not JSON.
fn json_parts(text: &str) -> impl Iterator<Item = Result<Part<'_>, Error>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let mut start = 0;
    let mut lines_before = 0;
    std::iter::from_fn(move || {
        if let Err(error) = values.next()? {
            return Some(Err(json::explain(error)));
        }
        let end = values.byte_offset() + trailing_space(&text[values.byte_offset()..]);
        let part = Part {
            separator: "",
            text: &text[start..end],
            offset: start,
            is_in_json_file: true,
            lines_before,
            syntax: Syntax::Json,
            json_error: None,
        };
        lines_before += count_line_feeds(part.text);
        start = end;
        Some(Ok(part))
    })
}

/// How many bytes of the text after a value belong to its document: the blank space, but not the next one's
/// indentation.
fn trailing_space(after: &str) -> usize {
    let following = after.trim_start();
    let blank = &after[..after.len() - following.len()];
    match blank.rfind('\n') {
        Some(last_line_feed) if !following.is_empty() => last_line_feed + 1,
        _ => blank.len(),
    }
}

/// Splits the text from an offset on at its `---` lines. `json_error` tells why that text is not JSON.
fn yaml_parts(text: &str, start: usize, json_error: Option<Rc<Error>>) -> impl Iterator<Item = Part<'_>> {
    let mut lines_before = count_line_feeds(&text[..start]);
    let mut unread = Some(&text[start..]);
    std::iter::from_fn(move || {
        let rest = unread?;
        let first_line = rest.split_inclusive('\n').next().filter(|line| is_separator(line)).unwrap_or_default();
        let after_separator = &rest[first_line.len()..];
        let (body, following) = after_separator.split_at(document_length(after_separator));
        unread = Some(following).filter(|following| !following.is_empty());

        lines_before += usize::from(!first_line.is_empty());
        // Files that are joined with `cat` bring their byte-order marks along.
        let body = body.trim_start_matches(BYTE_ORDER_MARK);
        let part = Part {
            separator: first_line.trim_start_matches(BYTE_ORDER_MARK),
            text: body,
            offset: text.len() - following.len() - body.len(),
            is_in_json_file: false,
            lines_before,
            syntax: Syntax::Yaml,
            json_error: json_error.clone(),
        };
        lines_before += count_line_feeds(body);
        Some(part)
    })
}

/// How many bytes come before the next separator. The `---` after a directive such as `%YAML` is none.
fn document_length(text: &str) -> usize {
    let mut length = 0;
    let mut follows_directive = false;
    for line in text.split_inclusive('\n') {
        if is_separator(line) && !follows_directive {
            break;
        }
        let content = line.trim_start_matches(BYTE_ORDER_MARK);
        follows_directive = content.starts_with("%YAML") || content.starts_with("%TAG");
        length += line.len();
    }
    length
}

fn is_separator(line: &str) -> bool {
    let after_dashes = line.trim_start_matches(BYTE_ORDER_MARK).strip_prefix("---");
    after_dashes.map(str::trim).is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
}
