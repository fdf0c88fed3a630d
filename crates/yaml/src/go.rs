//! Scalars and key order exactly as Go's `yaml.v2` writes them.
//!
//! The OpenTelemetry Operator puts a hash of such text into pod templates. Any other spelling, down to where a long
//! line is folded, would restart those pods when binnacle takes them over.

use std::cmp::Ordering;
use std::fmt::{Display, LowerExp};

use serde_json::{Number, Value};

use crate::Dialect;
use crate::scalar::{self, Plain};

const WIDTH: usize = 80;

/// Sorts every mapping's keys, with runs of digits compared as numbers.
pub fn sort_naturally(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(sort_naturally),
        Value::Object(fields) => {
            let mut sorted: Vec<_> = std::mem::take(fields).into_iter().collect();
            sorted.sort_by_cached_key(|(key, _)| rank(key));
            fields.extend(sorted);
            fields.values_mut().for_each(sort_naturally);
        }
        _ => {}
    }
}

/// Punctuation, then numbers, then letters.
fn rank(key: &str) -> Vec<(u8, u128, usize)> {
    let characters: Vec<char> = key.chars().collect();
    let piece = |run: &[char]| match run[0] {
        '0'..='9' => (1, run.iter().collect::<String>().parse().unwrap_or(u128::MAX), run.len()),
        other => (if other.is_alphabetic() { 2 } else { 0 }, other.into(), 0),
    };
    characters.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(piece).collect()
}

/// Numbers have passed through JSON, so all are floats, written in the shortest form.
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

/// As Go's `%g`.
fn shortest(value: impl Display + LowerExp) -> String {
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => value.to_string(),
    }
}

fn is_special(character: char) -> bool {
    !matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{2027}' | '\u{202a}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}')
}

/// Appends a string. `indent` is where its further lines start; a key has none, and is never folded.
pub(crate) fn push_text(out: &mut String, text: &str, indent: Option<usize>) {
    let printable = !text.contains(is_special) && !text.contains(" \n");
    if let Some(indent) = indent.filter(|_| printable && text.contains('\n') && !text.ends_with(' ')) {
        return push_block(out, text, indent);
    }
    let is_text = matches!(scalar::resolve(text, Dialect::Kubectl), Plain::Text) && !scalar::looks_like_time(text);
    let (quote, body) = if !printable || !is_text || text == "<<" || text.contains('\n') {
        ("\"", text.chars().map(escaped).collect())
    } else if has_indicator(text) {
        ("'", text.replace('\'', "''"))
    } else {
        ("", text.to_owned())
    };
    out.push_str(quote);
    let mut column = out.rsplit('\n').next().map_or(0, |line| line.chars().count());
    let characters: Vec<char> = body.chars().collect();
    for (at, &character) in characters.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map(|at| characters[at]), characters.get(at + 1));
        let may_fold = character == ' ' && column > WIDTH && before.is_some_and(|before| before != ' ');
        match (indent.filter(|_| may_fold), after) {
            (Some(indent), Some(&after)) if after != ' ' || quote == "\"" => {
                let start = format!("{}{}", " ".repeat(indent), if after == ' ' { "\\" } else { "" });
                out.push('\n');
                out.push_str(&start);
                column = start.len();
            }
            _ => {
                out.push(character);
                column += 1;
            }
        }
    }
    out.push_str(quote);
}

fn has_indicator(text: &str) -> bool {
    text.starts_with(|first| " #,[]{}&*!|>'\"%@`".contains(first))
        || ["---", "...", "? ", "- "].iter().any(|start| text.starts_with(start))
        || matches!(text, "?" | "-")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

fn escaped(character: char) -> String {
    let named = "\0\u{7}\u{8}\t\n\u{b}\u{c}\r\u{1b}\"\\\u{85}\u{2028}\u{2029}".chars().zip("0abtnvfre\"\\NLP".chars());
    match (named.into_iter().find(|(raw, _)| *raw == character), u32::from(character)) {
        (Some((_, name)), _) => format!("\\{name}"),
        _ if !is_special(character) => character.into(),
        (_, code @ ..=0xff) => format!("\\x{code:02X}"),
        (_, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (_, code) => format!("\\U{code:08X}"),
    }
}

fn push_block(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
    out.push_str(match (text.len() - text.trim_end_matches('\n').len()).cmp(&1) {
        Ordering::Less => "-",
        Ordering::Equal if text != "\n" => "",
        _ => "+",
    });
    for line in text.lines() {
        out.push('\n');
        out.push_str(&" ".repeat(if line.is_empty() { 0 } else { indent }));
        out.push_str(line);
    }
}
