//! Scalars exactly as Go's `yaml.v2` writes them.
//!
//! The OpenTelemetry Operator puts a hash of such text into pod templates. Any other spelling, down to where a long
//! line is folded, would restart those pods when binnacle takes them over.

use std::fmt::{Display, LowerExp};

use serde_json::Number;

use crate::Dialect;
use crate::scalar::{self, Plain};

/// A line is folded at the first space after this column.
const WIDTH: usize = 80;

/// Formats a number. It has passed through JSON, so Go holds it as a float and writes the shortest form.
pub(crate) fn number(number: &Number) -> String {
    shortest(number.as_f64().unwrap_or_default())
}

/// The text that kubectl makes of a float which is a key: `1.10` becomes `1.1`.
pub(crate) fn float_key(float: f64) -> String {
    match float as f32 {
        f32::INFINITY => ".inf".into(),
        f32::NEG_INFINITY => "-.inf".into(),
        rounded if rounded.is_nan() => ".nan".into(),
        rounded => shortest(rounded),
    }
}

/// Formats a float as Go's `%g` does.
fn shortest(value: impl Display + LowerExp) -> String {
    let scientific = format!("{value:e}");
    if let Some((digits, exponent)) = scientific.split_once('e')
        && let Ok(exponent) = exponent.parse::<i32>()
        && !(-4..6).contains(&exponent)
    {
        return format!("{digits}e{exponent:+03}");
    }
    value.to_string()
}

/// Whether Go writes a character only as an escape.
fn is_special(character: char) -> bool {
    !matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{2027}' | '\u{202a}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}')
}

/// Appends a string. `indent` is where its further lines start; a key has none, and is never folded.
pub(crate) fn push_text(out: &mut String, text: &str, indent: Option<usize>) {
    let is_printable = !text.contains(is_special) && !text.contains(" \n");
    let is_multiline = text.contains('\n');
    if let Some(indent) = indent
        && is_printable
        && is_multiline
        && !text.ends_with(' ')
    {
        return push_block(out, text, indent);
    }
    if !is_printable || is_multiline || !reads_as_string(text) {
        push_folded(out, "\"", &text.chars().map(escaped).collect::<String>(), indent);
    } else if has_indicator(text) {
        push_folded(out, "'", &text.replace('\'', "''"), indent);
    } else {
        push_folded(out, "", text, indent);
    }
}

/// Whether text without quotes would be read as a string, and not as a number, a date or a merge key.
fn reads_as_string(text: &str) -> bool {
    matches!(scalar::resolve(text, Dialect::Kubectl), Plain::Text) && !scalar::looks_like_time(text) && text != "<<"
}

/// Appends escaped text between quotes, and breaks long lines at spaces.
fn push_folded(out: &mut String, quote: &str, body: &str, indent: Option<usize>) {
    out.push_str(quote);
    let mut column = out.rsplit('\n').next().map_or(0, |line| line.chars().count());
    let mut previous = None;
    let mut characters = body.chars().peekable();
    while let Some(character) = characters.next() {
        let is_first_space = character == ' ' && previous.is_some_and(|previous| previous != ' ');
        let next = characters.peek().copied();
        // A space at the start of a line must be escaped, which only double quotes can do.
        let next_may_start_line = next.is_some_and(|next| next != ' ' || quote == "\"");
        if let Some(indent) = indent
            && column > WIDTH
            && is_first_space
            && next_may_start_line
        {
            out.push('\n');
            out.push_str(&" ".repeat(indent));
            column = indent;
            if next == Some(' ') {
                out.push('\\');
                column += 1;
            }
        } else {
            out.push(character);
            column += 1;
        }
        previous = Some(character);
    }
    out.push_str(quote);
}

/// Whether text without quotes would be taken for YAML's own syntax.
fn has_indicator(text: &str) -> bool {
    text.starts_with(|first| " #,[]{}&*!|>'\"%@`".contains(first))
        || ["---", "...", "? ", "- "].iter().any(|start| text.starts_with(start))
        || matches!(text, "?" | "-")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

/// A character as it is written in double quotes.
fn escaped(character: char) -> String {
    let name = match character {
        '\0' => '0',
        '\u{7}' => 'a',
        '\u{8}' => 'b',
        '\t' => 't',
        '\n' => 'n',
        '\u{b}' => 'v',
        '\u{c}' => 'f',
        '\r' => 'r',
        '\u{1b}' => 'e',
        '"' => '"',
        '\\' => '\\',
        '\u{85}' => 'N',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        _ if is_special(character) => return numeric_escape(character),
        _ => return character.into(),
    };
    format!("\\{name}")
}

fn numeric_escape(character: char) -> String {
    match u32::from(character) {
        code @ ..=0xff => format!("\\x{code:02X}"),
        code @ 0x100..=0xffff => format!("\\u{code:04X}"),
        code => format!("\\U{code:08X}"),
    }
}

/// Appends a literal block, whose header says how it is indented and how many line feeds end it.
fn push_block(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
    if !text.ends_with('\n') {
        out.push('-');
    } else if text.ends_with("\n\n") || text == "\n" {
        out.push('+');
    }
    for line in text.lines() {
        out.push('\n');
        out.push_str(&" ".repeat(if line.is_empty() { 0 } else { indent }));
        out.push_str(line);
    }
}
