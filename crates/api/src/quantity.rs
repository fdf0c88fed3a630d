//! Kubernetes quantities, for comparing. What is written out is always the user's own text or a constant.

use serde_json::Value;

/// A quantity in thousandths, rounded up as Kubernetes rounds. `None` if it is absent, negative or malformed.
pub fn millis(quantity: &Value) -> Option<u128> {
    // The cap keeps sums and products of quantities from overflowing.
    scaled(quantity, 3).map(|amount| amount.min(1 << 80))
}

/// As [`millis`], in billionths, which is all the precision that Kubernetes keeps.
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
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = [whole, fraction].concat().parse().ok()?;
    let rank = |suffixes: [&str; 6]| (1..).zip(suffixes).find(|(_, each)| *each == suffix).map(|(rank, _)| rank);
    let (binary, decimal): (i32, i32) = match suffix {
        "" => (0, 0),
        "m" => (0, -3),
        "u" => (0, -6),
        "n" => (0, -9),
        _ => match (rank(["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]), rank(["k", "M", "G", "T", "P", "E"])) {
            (Some(rank), _) => (10 * rank, 0),
            (_, Some(rank)) => (0, 3 * rank),
            _ => (0, suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into()),
        },
    };
    let exponent = decimal + places - i32::try_from(fraction.len()).ok()?;
    let (scaled, power) = (digits.checked_mul(1 << binary)?, 10u128.checked_pow(exponent.unsigned_abs())?);
    if exponent >= 0 { scaled.checked_mul(power) } else { Some(scaled.div_ceil(power)) }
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
