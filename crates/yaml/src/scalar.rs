//! What an unquoted scalar means.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use serde_json::{Number, Value};

use crate::Dialect;

/// The meaning of a scalar.
pub(crate) enum Plain {
    /// A string.
    Text,
    /// Null, a boolean or an integer.
    Typed(Value),
    /// A float. It may be `.inf` or `.nan`, which JSON cannot hold.
    Float(f64),
}

/// Decides what a scalar without quotes or a tag means.
pub(crate) fn resolve(text: &str, dialect: Dialect) -> Plain {
    let has_yaml11_booleans = dialect == Dialect::Kubectl;
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Typed(Value::Null),
        "true" | "True" | "TRUE" => Plain::Typed(true.into()),
        "false" | "False" | "FALSE" => Plain::Typed(false.into()),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if has_yaml11_booleans => Plain::Typed(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if has_yaml11_booleans => Plain::Typed(false.into()),
        ".nan" | ".NaN" | ".NAN" => Plain::Float(f64::NAN),
        "-.inf" | "-.Inf" | "-.INF" => Plain::Float(f64::NEG_INFINITY),
        _ if matches!(without_sign(text), ".inf" | ".Inf" | ".INF") => Plain::Float(f64::INFINITY),
        _ => number(text).unwrap_or(Plain::Text),
    }
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Option<Plain> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    // Underscores may be anywhere in a number, but after a leading point only between digits.
    let is_digit_at = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    if text.starts_with('.') && !text.match_indices('_').all(|(at, _)| is_digit_at(at - 1) && is_digit_at(at + 1)) {
        return None;
    }
    let text = if text.contains('_') { Cow::Owned(text.replace('_', "")) } else { Cow::Borrowed(text) };
    match integer(&text) {
        Some(whole) => Some(Plain::Typed(whole.into())),
        None => float(&text).map(Plain::Float),
    }
}

fn integer(text: &str) -> Option<Number> {
    // Go takes a sign after this one prefix too.
    if let Some(Ok(signed)) = text.strip_prefix("0b").map(|digits| i64::from_str_radix(digits, 2)) {
        return Some(signed.into());
    }
    let digits = without_sign(text);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'o' | b'O', ..] => (8, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') { 0i64.checked_sub_unsigned(magnitude).map(Number::from) } else { Some(magnitude.into()) }
}

fn float(text: &str) -> Option<f64> {
    if !text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) {
        return None;
    }
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

/// A float as it reaches the API server. Go writes a whole one without a point, so `80.0` is an integer there.
pub(crate) fn float_value(float: f64) -> Value {
    float.to_string().parse::<i64>().map_or_else(|_| float.into(), Value::from)
}

/// Whether some YAML reader takes this for a date, a time of day or a number in base 60.
pub(crate) fn looks_like_time(text: &str) -> bool {
    let first_word = text.split(['T', 't', ' ']).next().unwrap_or(text);
    let mut parts = first_word.split('-');
    if let (Some(year), Some(month), Some(day), None) = (parts.next(), parts.next(), parts.next(), parts.next()) {
        return is_digits(year, 4..=4) && is_digits(month, 1..=2) && is_digits(day, 1..=2);
    }
    is_base_60(text)
}

/// Whether this is a number such as `12:30` or `-1:05:00.5`.
fn is_base_60(text: &str) -> bool {
    let unsigned = without_sign(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let Some((first, rest)) = whole.split_once(':') else { return false };
    let is_below_60 = |part: &str| is_digits(part, 1..=2) && (part.len() == 1 || part < "60");
    is_digits(first, 1..=usize::MAX) && rest.split(':').all(is_below_60) && is_digits(fraction, 0..=usize::MAX)
}

fn is_digits(text: &str, length: RangeInclusive<usize>) -> bool {
    length.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_base_60_look_like_times() {
        for text in ["2024-01-02", "2024-1-2T03:04:05Z", "2024-01-02 x", "12:30", "-1:5:59.25", "190:20."] {
            assert!(looks_like_time(text), "{text}");
        }
        for text in ["24-01-02", "2024-01-002", "a-b-c", "12:60", "12:300", ":30", "1:30.5x", "host:80", "1.5:30"] {
            assert!(!looks_like_time(text), "{text}");
        }
    }
}
