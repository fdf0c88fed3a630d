//! Writes new values in the manner of the document that they go into.

use libyaml_safer::ScalarStyle;
use serde_json::Value;

use super::layout::{Layout, block_column};
use crate::outline::Node;
use crate::write::{MAX_IMPLICIT_KEY_LENGTH, Style, Writer, is_unprintable, needs_quotes, push_quoted};

/// The habits of a document.
pub(super) struct Spelling {
    pub(super) line_break: &'static str,
    style: Style,
    is_json: bool,
}

impl Spelling {
    pub(super) fn of(text: &str, root: &Node, is_json: bool) -> Self {
        let mut style = Style::MANIFEST;
        style.indent = first_indent(text, root, false).filter(|indent| *indent > 1).unwrap_or(style.indent);
        style.indent_lists = first_indent(text, root, true).is_some_and(|indent| indent > 0);
        Self { line_break: if text.contains("\r\n") { "\r\n" } else { "\n" }, style, is_json }
    }

    /// The column of a value that starts on the line after its key.
    pub(super) fn column_under_key(&self, key_column: usize, value: &Value) -> usize {
        let is_list = value.as_array().is_some_and(|items| !items.is_empty());
        if is_list && !self.style.indent_lists { key_column } else { key_column + self.style.indent }
    }

    /// A field or an item in block style, from `column` to the end of its last line.
    pub(super) fn block_entry(&self, key: Option<&str>, value: &Value, column: usize) -> String {
        let mut writer = Writer::new(self.style);
        match key {
            Some(key) => writer.field(key, value, column),
            None => writer.item(value, column),
        }
        self.with_line_breaks(writer.into_text())
    }

    /// A value in block style, from `column` to the end of its last line.
    pub(super) fn block_value(&self, value: &Value, column: usize) -> String {
        let mut writer = Writer::new(self.style);
        writer.node(value, column);
        self.with_line_breaks(writer.into_text())
    }

    fn with_line_breaks(&self, text: String) -> String {
        if self.line_break == "\n" { text } else { text.replace('\n', self.line_break) }
    }

    /// A value that other text may follow on its line. A string takes the quotes of the one that it replaces.
    pub(super) fn inline_value(&self, value: &Value, quotes: ScalarStyle, layout: Layout) -> String {
        let mut out = String::new();
        match (value, quotes, layout) {
            (Value::String(text), ScalarStyle::SingleQuoted, _) if is_printable(text) => {
                out = format!("'{}'", text.replace('\'', "''"));
            }
            (Value::String(text), ScalarStyle::DoubleQuoted, _) => push_quoted(&mut out, text, self.style),
            (Value::String(text), _, Layout::Block { .. }) if !needs_quotes(text, self.style) => out.push_str(text),
            _ => self.push_flow(&mut out, value, layout),
        }
        out
    }

    /// A field or an item of a collection in brackets or braces.
    pub(super) fn flow_entry(&self, key: Option<&str>, value: &Value, layout: Layout) -> String {
        let mut out = String::new();
        if let Some(key) = key {
            self.push_flow_text(&mut out, key);
            if out.len() > MAX_IMPLICIT_KEY_LENGTH && !self.is_json {
                out.insert_str(0, "? ");
            }
            out.push_str(": ");
        }
        self.push_flow(&mut out, value, layout);
        out
    }

    /// Adds a value in brackets or braces. `layout` is that of the collection around it.
    fn push_flow(&self, out: &mut String, value: &Value, layout: Layout) {
        let (opening, closing, entries): (char, char, Vec<(Option<&str>, &Value)>) = match value {
            Value::Array(items) if !items.is_empty() => ('[', ']', items.iter().map(|item| (None, item)).collect()),
            Value::Object(fields) if !fields.is_empty() => {
                ('{', '}', fields.iter().map(|(key, field)| (Some(key.as_str()), field)).collect())
            }
            Value::String(text) => return self.push_flow_text(out, text),
            _ => return out.push_str(&value.to_string()),
        };
        let line_at = |column: usize| format!("{}{}", self.line_break, " ".repeat(column));
        let (inner_layout, first_gap, gap, last_gap) = match layout {
            Layout::FlowLines { column } => {
                (Layout::FlowLines { column: column + 2 }, line_at(column + 2), line_at(column + 2), line_at(column))
            }
            _ => (Layout::FlowInline, String::new(), " ".into(), String::new()),
        };
        let entries = Vec::from_iter(entries.into_iter().map(|(key, value)| self.flow_entry(key, value, inner_layout)));
        *out += &format!("{opening}{first_gap}{}{last_gap}{closing}", entries.join(&format!(",{gap}")));
    }

    fn push_flow_text(&self, out: &mut String, text: &str) {
        if self.is_json || needs_quotes(text, self.style) || text.contains([',', '[', ']', '{', '}', ':', '?']) {
            push_quoted(out, text, self.style);
        } else {
            out.push_str(text);
        }
    }
}

/// Whether text can stand on one line with no escapes.
fn is_printable(text: &str) -> bool {
    !text.contains(|each| is_unprintable(each) || matches!(each, '\u{feff}' | '\u{fffe}' | '\u{ffff}'))
}

/// How far the first list, or the first mapping, is indented under its key.
fn first_indent(text: &str, node: &Node, of_list: bool) -> Option<usize> {
    let outer = node.collection().filter(|collection| !collection.is_flow)?;
    outer.entries.iter().find_map(|entry| {
        let inner = entry.value.collection().filter(|collection| !collection.is_flow)?;
        if !outer.is_list && inner.is_list == of_list {
            block_column(text, inner).checked_sub(block_column(text, outer))
        } else {
            first_indent(text, &entry.value, of_list)
        }
    })
}
