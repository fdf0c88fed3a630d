//! A point in time as a user gives it to `--since` and `--until`.

use std::str::FromStr;

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp, Zoned};

/// The help of a flag that takes one.
pub const HELP: &str = "as 2h for so long ago, 03:10 or '2027-01-31 03:10' in local time, or 2027-01-31T03:10:00Z";

/// A point in time that may depend on the present one.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    /// So long ago.
    Ago(SignedDuration),
    /// The last time that the local clock showed this.
    Clock(Time),
    /// A local date and time.
    Local(DateTime),
    /// One with its time zone.
    Exact(Timestamp),
}

/// The time between two moments, in milliseconds since the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub since_millis: u64,
    pub until_millis: u64,
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let duration = match text.strip_suffix('d').map(str::parse::<u16>) {
            Some(Ok(days)) => Some(SignedDuration::from_hours(24 * i64::from(days))),
            _ => crate::duration::parse(text).and_then(|duration| duration.try_into().ok()),
        };
        // A bare number, such as 15, could be a duration as well as an hour.
        let clock = || ["%H:%M", "%H:%M:%S"].into_iter().find_map(|format| Time::strptime(format, text).ok());
        let moment = duration.map(Self::Ago).or_else(|| clock().map(Self::Clock));
        let moment =
            moment.or_else(|| text.parse().ok().map(Self::Exact)).or_else(|| text.parse().ok().map(Self::Local));
        moment.ok_or_else(|| format!("it is not a time; give it {HELP}"))
    }
}

impl Moment {
    /// The time itself. One of the clock is the last that is not after `latest`.
    fn resolve(self, now: &Zoned, latest: &Zoned) -> Result<Zoned, jiff::Error> {
        match self {
            Self::Ago(duration) => now.checked_sub(duration),
            Self::Clock(time) => {
                let same_day = latest.with().time(time).build()?;
                if same_day <= *latest { Ok(same_day) } else { same_day.yesterday() }
            }
            Self::Local(local) => local.to_zoned(now.time_zone().clone()),
            Self::Exact(exact) => Ok(exact.to_zoned(now.time_zone().clone())),
        }
    }
}

impl Window {
    /// The time from one moment until another, or until now. It never reaches into the future.
    pub fn new(since: Moment, until: Option<Moment>, now: &Zoned) -> Result<Self, String> {
        let out_of_range = |error| format!("the time is out of range: {error}");
        let since = since.resolve(now, now).map_err(out_of_range)?;
        // A time of the clock is the first after the start, so that 23:50 to 00:10 is twenty minutes.
        let day_later = since.tomorrow().map_err(out_of_range)?;
        let until = until
            .map_or(Ok(now.clone()), |until| until.resolve(now, &day_later))
            .map_err(out_of_range)?
            .min(now.clone());
        if until <= since {
            let [since, until] = [since, until].map(|time| time.strftime("%F %T %Z").to_string());
            return Err(format!("the start, {since}, is not before the end, {until}"));
        }
        let millis = |time: Zoned| time.timestamp().as_millisecond().try_into().unwrap_or(0);
        Ok(Self { since_millis: millis(since), until_millis: millis(until) })
    }

    /// A time to compare this one with. Unless its end is given, that is where this one starts.
    pub fn base(self, since: Moment, until: Option<Moment>, now: &Zoned) -> Result<Self, String> {
        let until = until.unwrap_or(Moment::Exact(timestamp(self.since_millis)));
        Self::new(since, Some(until), now).map_err(|cause| format!("in the base, {cause}"))
    }

    /// Its length.
    pub fn millis(self) -> u64 {
        self.until_millis.saturating_sub(self.since_millis)
    }

    /// The time of the same length just before it.
    pub fn before(self) -> Self {
        Self { since_millis: self.since_millis.saturating_sub(self.millis()), until_millis: self.since_millis }
    }

    /// Its ends on the local clock, as in `2027-01-31 03:05:00 to 03:15:00 CET`.
    pub fn in_words(self, now: &Zoned) -> String {
        let [since, until] =
            [self.since_millis, self.until_millis].map(|millis| timestamp(millis).to_zoned(now.time_zone().clone()));
        let end_format = if since.date() == until.date() { "%T %Z" } else { "%F %T %Z" };
        format!("{} to {}", since.strftime("%F %T"), until.strftime(end_format))
    }
}

/// The time so many milliseconds after the epoch.
pub fn timestamp(millis: u64) -> Timestamp {
    millis.try_into().ok().and_then(|millis| Timestamp::from_millisecond(millis).ok()).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::*;

    #[test]
    fn each_way_to_give_a_time_means_what_a_user_would_expect() {
        let now = "2027-01-31T07:00:00Z".parse::<Timestamp>().unwrap().to_zoned(TimeZone::fixed(offset(1)));
        let window = |since: &str, until: &str| {
            let until = (!until.is_empty()).then(|| until.parse()).transpose()?;
            Window::new(since.parse()?, until, &now).map(|window| window.in_words(&now))
        };
        for (since, until, expected) in [
            ("2h", "1h", "2027-01-31 06:00:00 to 07:00:00 +01"),
            ("1d", "", "2027-01-30 08:00:00 to 2027-01-31 08:00:00 +01"),
            ("3:05", "03:15:30", "2027-01-31 03:05:00 to 03:15:30 +01"),
            ("23:50", "00:10", "2027-01-30 23:50:00 to 2027-01-31 00:10:00 +01"),
            ("07:55", "08:05", "2027-01-31 07:55:00 to 08:00:00 +01"),
            ("2027-01-29 03:05", "03:15", "2027-01-29 03:05:00 to 03:15:00 +01"),
            ("2027-01-29T03:05:00Z", "2027-01-29T05:00", "2027-01-29 04:05:00 to 05:00:00 +01"),
        ] {
            assert_eq!(window(since, until).as_deref(), Ok(expected));
        }
        for (since, until, cause) in
            [("1h", "2h", "is not before"), ("15", "", "not a time"), ("2999-01-01", "", "is not before")]
        {
            assert!(window(since, until).unwrap_err().contains(cause), "{since}");
        }
    }
}
