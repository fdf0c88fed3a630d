//! A value to block-style YAML that both dialects read back as that value.

use serde_json::Value;

use crate::scalar::{self, Plain};
use crate::{Dialect, go};

/// How to lay a document out. Keys keep the order that they have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    /// How many spaces each level is indented by.
    pub indent: usize,
    /// Whether a list's dashes stand to the right of its key.
    pub indent_lists: bool,
    /// Whether to spell scalars as Go's `yaml.v2` does, which writes 1000000 as `1e+06`.
    pub like_go: bool,
    /// Whether to escape all that [`is_unprintable`], and not only what YAML forbids. Text whose hash is in a pod
    /// template must keep its spelling.
    pub for_terminal: bool,
}

impl Style {
    /// As kubectl prints objects.
    pub const MANIFEST: Self = Self { indent: 2, indent_lists: false, like_go: false, for_terminal: true };
    /// As the OpenTelemetry Operator writes a collector's config.
    pub const COLLECTOR: Self = Self { indent: 2, indent_lists: true, like_go: false, for_terminal: false };
    /// As it writes the files of the target allocator and the OpAMP bridge.
    pub const GO: Self = Self { like_go: true, for_terminal: false, ..Self::MANIFEST };

    fn escapes(self, character: char) -> bool {
        character.is_control()
            || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
            || self.for_terminal && is_unprintable(character)
    }
}

/// YAML allows an implicit key 1,024 characters.
pub(crate) const MAX_IMPLICIT_KEY_LENGTH: usize = 1000;

/// Writes a value as one document, with no `---` before it and a line feed at its end.
pub fn write(value: &Value, style: Style) -> String {
    let mut writer = Writer::new(style);
    writer.node(value, 0);
    writer.out
}

/// Writes values in block style.
pub(crate) struct Writer {
    out: String,
    style: Style,
}

impl Writer {
    pub(crate) fn new(style: Style) -> Self {
        Self { out: String::with_capacity(128), style }
    }

    pub(crate) fn into_text(self) -> String {
        self.out
    }

    /// Writes from the cursor, which stands at `column`, to the end of the value's last line.
    pub(crate) fn node(&mut self, value: &Value, column: usize) {
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                for (index, (key, value)) in fields.iter().enumerate() {
                    self.pad(if index == 0 { 0 } else { column });
                    self.field(key, value, column);
                }
            }
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.pad(if index == 0 { 0 } else { column });
                    self.item(item, column);
                }
            }
            _ => self.scalar(value, column.max(2)),
        }
    }

    /// Writes one item of a list. The cursor stands at `column`.
    pub(crate) fn item(&mut self, item: &Value, column: usize) {
        self.out.push_str("- ");
        self.node(item, column + 2);
    }

    /// Writes one key and its value. The cursor stands at `column`.
    pub(crate) fn field(&mut self, key: &str, value: &Value, column: usize) {
        let start = self.out.len();
        self.text(key);
        if self.out.len() - start > MAX_IMPLICIT_KEY_LENGTH {
            self.out.insert_str(start, "? ");
            self.out.push('\n');
            self.pad(column);
        }
        self.out.push(':');
        let deeper = column + self.style.indent;
        let column = match value {
            Value::Object(fields) if !fields.is_empty() => deeper,
            Value::Array(items) if !items.is_empty() && self.style.indent_lists => deeper,
            Value::Array(items) if !items.is_empty() => column,
            _ => {
                self.out.push(' ');
                return self.scalar(value, deeper);
            }
        };
        self.out.push('\n');
        self.pad(column);
        self.node(value, column);
    }

    fn pad(&mut self, width: usize) {
        self.out.extend(std::iter::repeat_n(' ', width));
    }

    /// Writes a scalar or an empty collection, and ends the line. The lines of a block start at `block_column`.
    fn scalar(&mut self, value: &Value, block_column: usize) {
        match value {
            Value::String(text) if self.style.like_go => go::push_text(&mut self.out, text, Some(block_column)),
            Value::Number(number) if self.style.like_go => self.out.push_str(&go::number(number)),
            Value::String(text) if suits_block(text, self.style) => return self.block(text, block_column),
            Value::String(text) => self.text(text),
            _ => self.out.push_str(&value.to_string()),
        }
        self.out.push('\n');
    }

    fn block(&mut self, text: &str, column: usize) {
        self.out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
        for line in text.lines() {
            self.pad(if line.is_empty() { 0 } else { column });
            self.out.push_str(line);
            self.out.push('\n');
        }
    }

    /// Writes a string on one line, with quotes if it needs them.
    fn text(&mut self, text: &str) {
        if self.style.like_go {
            go::push_text(&mut self.out, text, None)
        } else if needs_quotes(text, self.style) {
            push_quoted(&mut self.out, text, self.style)
        } else {
            self.out.push_str(text)
        }
    }
}

/// Adds text in double quotes, which is JSON too.
pub(crate) fn push_quoted(out: &mut String, text: &str, style: Style) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if style.escapes(character) => out.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => out.push(character),
        }
    }
    out.push('"');
}

/// Whether a terminal would act on the character instead of showing it: a control character, a line separator, or one
/// that changes the direction of the text around it.
pub fn is_unprintable(character: char) -> bool {
    let is_separator = matches!(character, '\u{2028}' | '\u{2029}');
    let is_bidi_control =
        matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    character.is_control() || is_separator || is_bidi_control
}

/// Whether to write text as a literal block. Blank space at a block's edges needs indicators and does not survive
/// editors, so such text is quoted instead.
fn suits_block(text: &str, style: Style) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.lines().any(|line| line.ends_with(' '))
        && !text.chars().any(|character| character != '\n' && style.escapes(character))
}

/// Whether any reader could take this text, unquoted, for something else.
pub(crate) fn needs_quotes(text: &str, style: Style) -> bool {
    if !matches!(scalar::resolve(text, Dialect::Kubectl), Plain::Text) {
        return true;
    }
    // Most keys and values are names or paths, which one pass can clear.
    let is_in_a_name = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'/');
    if text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/') && text.bytes().all(is_in_a_name) {
        return false;
    }
    scalar::looks_like_time(text)
        || matches!(text, "-" | "?" | "<<" | "=" | "---" | "...")
        || text.starts_with(['*', '&', '[', ']', '{', '}', ',', '!', '|', '>', '%', '\'', '"', '@', '`', ' '])
        || text.starts_with("? ")
        || text.starts_with("... ")
        || text.ends_with([':', ' '])
        || text.contains(": ")
        || text.contains("- ")
        || text.chars().any(|character| matches!(character, '#' | '\\') || style.escapes(character))
}
