//! Durations as Go prints them, which is how the OpenTelemetry Operator writes them into hashed files.

const UNITS: [(&str, f64); 7] =
    [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 6e10), ("h", 3.6e12)];

/// `None` if Go would not read it.
pub fn parse(text: &str) -> Option<std::time::Duration> {
    let (mut rest, mut nanos) = (if text == "0" { "0s" } else { text }, 0.0);
    loop {
        let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
        let (number, after) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        nanos += number.parse::<f64>().ok()? * UNITS.iter().find(|(name, _)| *name == unit)?.1;
        if rest.is_empty() {
            break;
        }
    }
    Some(std::time::Duration::from_nanos(nanos.round() as u64))
}

/// `90s` becomes `1m30s`.
pub fn normalized(text: &str) -> Option<String> {
    let nanos = parse(text)?.as_nanos();
    let (minutes, seconds) = (nanos / 60_000_000_000, (nanos % 60_000_000_000) as f64 / 1e9);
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
