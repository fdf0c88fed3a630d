//! What an unquoted scalar means.

use serde_json::{Number, Value};

use crate::Dialect;

pub(crate) enum Plain {
    Text,
    Typed(Value),
    /// It may be `.inf` or `.nan`, which JSON cannot hold.
    Float(f64),
}

pub(crate) fn resolve(text: &str, dialect: Dialect) -> Plain {
    let legacy = dialect == Dialect::Kubectl;
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Typed(Value::Null),
        "true" | "True" | "TRUE" => Plain::Typed(true.into()),
        "false" | "False" | "FALSE" => Plain::Typed(false.into()),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if legacy => Plain::Typed(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if legacy => Plain::Typed(false.into()),
        ".nan" | ".NaN" | ".NAN" => Plain::Float(f64::NAN),
        "-.inf" | "-.Inf" | "-.INF" => Plain::Float(f64::NEG_INFINITY),
        _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => Plain::Float(f64::INFINITY),
        _ => number(text).unwrap_or(Plain::Text),
    }
}

fn unsigned(text: &str) -> &str {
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
    let text = text.replace('_', "");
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
    let digits = unsigned(text);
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
    let digits = |part: &str, most: usize| (1..=most).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_digit());
    let date = text.split(['T', 't', ' ']).next().unwrap_or(text);
    let mut parts = date.split('-');
    if let (Some(year), Some(month), Some(day), None) = (parts.next(), parts.next(), parts.next(), parts.next()) {
        return year.len() == 4 && digits(year, 4) && digits(month, 2) && digits(day, 2);
    }
    let whole = unsigned(text).split('.').next().unwrap_or(text);
    let fraction_is_digits = text.split_once('.').is_none_or(|(_, rest)| rest.bytes().all(|b| b.is_ascii_digit()));
    whole.split_once(':').is_some_and(|(first, rest)| {
        let sixtieths = |part: &str| digits(part, 2) && (part.len() == 1 || part < "60");
        fraction_is_digits && digits(first, usize::MAX) && rest.split(':').all(sixtieths)
    })
}
