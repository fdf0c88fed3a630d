//! Kubernetes quantities, for comparing. What is written out is always the user's own text or a constant.

use serde_json::Value;

/// A quantity in thousandths, rounded up as Kubernetes rounds. `None` if it is absent, negative or malformed.
pub fn millis(quantity: &Value) -> Option<u128> {
    // The cap keeps sums and products of quantities from overflowing.
    scaled(quantity, 3).map(|amount| amount.min(1 << 80))
}

/// A quantity in billionths, which is all the precision that Kubernetes keeps. Otherwise it is like [`millis`].
pub fn nanos(quantity: &Value) -> Option<u128> {
    scaled(quantity, 9)
}

/// The quantity times ten to the power of `places`.
fn scaled(quantity: &Value, places: i32) -> Option<u128> {
    match quantity {
        Value::String(text) => parse(text.trim(), places),
        Value::Number(number) => parse(&number.to_string(), places),
        _ => None,
    }
}

fn parse(text: &str, places: i32) -> Option<u128> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let suffix_start = text.find(|character: char| !character.is_ascii_digit() && character != '.');
    let (number, suffix) = text.split_at(suffix_start.unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    // The number is read without its point, and the exponent makes up for that.
    let mut amount: u128 = [whole, fraction].concat().parse().ok()?;
    let mut exponent = places - i32::try_from(fraction.len()).ok()?;
    match Multiplier::of_suffix(suffix)? {
        Multiplier::PowerOfTwo(power) => amount = amount.checked_mul(1 << power)?,
        Multiplier::PowerOfTen(power) => exponent += power,
    }
    let factor = 10u128.checked_pow(exponent.unsigned_abs())?;
    if exponent >= 0 { amount.checked_mul(factor) } else { Some(amount.div_ceil(factor)) }
}

/// What a suffix multiplies its number by.
enum Multiplier {
    PowerOfTwo(u32),
    PowerOfTen(i32),
}

impl Multiplier {
    fn of_suffix(suffix: &str) -> Option<Self> {
        Some(match suffix {
            "Ki" => Self::PowerOfTwo(10),
            "Mi" => Self::PowerOfTwo(20),
            "Gi" => Self::PowerOfTwo(30),
            "Ti" => Self::PowerOfTwo(40),
            "Pi" => Self::PowerOfTwo(50),
            "Ei" => Self::PowerOfTwo(60),
            "n" => Self::PowerOfTen(-9),
            "u" => Self::PowerOfTen(-6),
            "m" => Self::PowerOfTen(-3),
            "" => Self::PowerOfTen(0),
            "k" => Self::PowerOfTen(3),
            "M" => Self::PowerOfTen(6),
            "G" => Self::PowerOfTen(9),
            "T" => Self::PowerOfTen(12),
            "P" => Self::PowerOfTen(15),
            "E" => Self::PowerOfTen(18),
            _ => Self::PowerOfTen(suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into()),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn all_notations_compare() {
        for (quantity, expected) in [
            (json!("500m"), Some(500)),
            (json!(0.5), Some(500)),
            (json!("1.5Ki"), Some(1_536_000)),
            (json!("2e3"), Some(2_000_000)),
            (json!("1E"), Some(10u128.pow(21))),
            (json!("1n"), Some(1)),
            (json!("-1"), None),
            (json!("1GB"), None),
            (json!("1e127"), None),
        ] {
            assert_eq!(super::millis(&quantity), expected, "{quantity}");
        }
    }
}
