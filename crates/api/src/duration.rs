//! Durations as Go prints them, which is how the OpenTelemetry Operator writes them into hashed files.

use std::time::Duration;

/// Reads a duration such as `1h30m`. Returns `None` if it has a sign, or if Go would not read it.
pub fn parse(text: &str) -> Option<Duration> {
    if text == "0" {
        return Some(Duration::ZERO);
    }
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut rest = text;
    let mut nanos = 0.0;
    loop {
        let (number, after_number) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        let (unit, after_unit) = after_number.split_at(after_number.find(is_numeric).unwrap_or(after_number.len()));
        nanos += number.parse::<f64>().ok()? * nanos_in(unit)?;
        if after_unit.is_empty() {
            return Some(Duration::from_nanos(nanos.round() as u64));
        }
        rest = after_unit;
    }
}

fn nanos_in(unit: &str) -> Option<f64> {
    match unit {
        "ns" => Some(1.0),
        "us" | "µs" => Some(1e3),
        "ms" => Some(1e6),
        "s" => Some(1e9),
        "m" => Some(60e9),
        "h" => Some(3600e9),
        _ => None,
    }
}

/// Respells a duration as Go would print it, so `90s` becomes `1m30s`.
pub fn normalized(text: &str) -> Option<String> {
    const NANOS_PER_MINUTE: u128 = 60_000_000_000;
    let nanos = parse(text)?.as_nanos();
    let minutes = nanos / NANOS_PER_MINUTE;
    let seconds = (nanos % NANOS_PER_MINUTE) as f64 / 1e9;
    Some(match nanos {
        1..1_000 => format!("{nanos}ns"),
        1_000..1_000_000 => format!("{}µs", nanos as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{}ms", nanos as f64 / 1e6),
        _ if minutes >= 60 => format!("{}h{}m{seconds}s", minutes / 60, minutes % 60),
        _ if minutes > 0 => format!("{minutes}m{seconds}s"),
        _ => format!("{seconds}s"),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn forms_are_gos() {
        for (text, expected) in
            [("90s", "1m30s"), ("1h", "1h0m0s"), ("0", "0s"), ("1.5s", "1.5s"), ("1s500ms", "1.5s"), ("0.25s", "250ms")]
        {
            assert_eq!(super::normalized(text).as_deref(), Some(expected));
        }
        assert_eq!(["", "5", "1d", "s"].map(super::normalized), [None, None, None, None]);
    }
}
