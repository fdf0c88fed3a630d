//! The times of the week at which a policy's repair may restart workloads.

use std::fmt;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

/// The pattern of a time of day, from `00:00` to `24:00`.
pub const TIME_OF_DAY: &str = "^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$";
/// The pattern of an offset from UTC, such as `-05:00`.
pub const UTC_OFFSET: &str = "^[+-](0[0-9]|1[0-4]):[0-5][0-9]$";

const DAY: i64 = 24 * 3600;
const WEEK: i64 = 7 * DAY;

// The `repairWindow` of a policy.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// The days on which it opens. The default is every day.
    #[serde(default)]
    #[schemars(length(min = 1))]
    pub days: Vec<Day>,
    /// When it opens, such as "22:00".
    #[schemars(pattern(TIME_OF_DAY))]
    pub from: String,
    /// When it closes, such as "06:00". If that is not after `from`, it is on the next day.
    #[schemars(pattern(TIME_OF_DAY))]
    pub to: String,
    /// The offset from UTC of these days and times, such as "+01:00". The default is "+00:00".
    #[schemars(pattern(UTC_OFFSET))]
    pub utc_offset: Option<String>,
}

// A day of the week.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

impl Window {
    /// How long it is until the window opens, which is zero while it is open. `None` if a field is malformed.
    pub fn opens_in(&self, now: Timestamp) -> Option<Duration> {
        let (from, to) = (seconds(&self.from)?, seconds(&self.to)?);
        let length = if to > from { to - from } else { to - from + DAY };
        let offset = match self.offset().split_at_checked(1)? {
            ("+", amount) => seconds(amount)?,
            ("-", amount) => -seconds(amount)?,
            _ => return None,
        };
        // Unix time began on a Thursday.
        let since_monday = now.as_second() + offset + Day::Thu as i64 * DAY;
        let opens_on = |day: &i64| self.days.is_empty() || self.days.iter().any(|each| *each as i64 == *day);
        let waits = (0..7).filter(opens_on).map(|day| {
            let since_opening = (since_monday - day * DAY - from).rem_euclid(WEEK);
            if since_opening < length { 0 } else { WEEK - since_opening }
        });
        Some(Duration::from_secs(waits.min()?.unsigned_abs()))
    }

    fn offset(&self) -> &str {
        self.utc_offset.as_deref().unwrap_or("+00:00")
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for day in &self.days {
            write!(f, "{day:?} ")?;
        }
        write!(f, "{} to {} UTC{}", self.from, self.to, self.offset())
    }
}

/// Reads `HH:MM`.
fn seconds(text: &str) -> Option<i64> {
    let (hours, minutes) = text.split_once(':')?;
    let total = i64::from(hours.parse::<u8>().ok()?) * 3600 + i64::from(minutes.parse::<u8>().ok()?) * 60;
    (total <= DAY).then_some(total)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_window_opens_on_its_days_and_may_cross_midnight() {
        let night = json!({"days": ["Sun"], "from": "22:00", "to": "06:00"});
        let office = json!({"from": "09:00", "to": "17:00", "utcOffset": "-05:30"});
        let monday = json!({"days": ["Mon"], "from": "00:00", "to": "24:00", "utcOffset": "+14:00"});
        // The 4th is a Sunday.
        for (window, now, minutes) in [
            (&night, "04T21:59", Some(1)),
            (&night, "04T22:00", Some(0)),
            (&night, "05T05:59", Some(0)),
            (&night, "05T06:00", Some(6 * 1440 + 16 * 60)),
            (&night, "04T05:00", Some(17 * 60)),
            (&office, "06T14:00", Some(30)),
            (&office, "06T22:29", Some(0)),
            (&office, "06T22:30", Some(16 * 60)),
            (&monday, "04T10:00", Some(0)),
            (&monday, "05T10:00", Some(6 * 1440)),
            (&json!({"from": "03:00", "to": "03:00"}), "07T02:59", Some(0)),
            (&json!({"from": "25:00", "to": "03:00"}), "07T02:00", None),
            (&json!({"from": "01:00", "to": "03:00", "utcOffset": "é"}), "07T02:00", None),
        ] {
            let wait = Window::deserialize(window).unwrap().opens_in(format!("2026-01-{now}:00Z").parse().unwrap());
            assert_eq!(wait.map(|wait| wait.as_secs() / 60), minutes, "{window} {now}");
        }
    }
}
