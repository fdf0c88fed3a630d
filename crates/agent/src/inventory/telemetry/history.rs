//! The rule from what was seen of a container, and when, to its state.
//!
//! Each change of state is a write to the API server, so what is seen is remembered for long enough to keep it steady.

use std::time::{Duration, Instant};

use binnacle_api::inventory::{Telemetry, TelemetryCause};

use super::signs::Sign;

/// How long an export or a sign counts. Agents export metrics every 60 s, and one more look stays within two minutes.
pub const LATELY: Duration = Duration::from_secs(75);
/// A sign that is seen again after this long is no accident.
const REPEATED: Duration = Duration::from_secs(25);
/// How long a repeated sign counts. An exporter that backs off, or seldom has anything to send, seldom tries.
const REPEATED_SIGN_COUNTS: Duration = Duration::from_secs(600);
/// A container that has come back from being idle this often exports in bursts.
const RETURNS_OF_BURSTY: u8 = 3;
/// How long an export of such a container counts, if nothing fails.
const BURST_COUNTS: Duration = Duration::from_secs(900);

/// What has been seen of one container.
pub struct History {
    began: Instant,
    export: Option<Export>,
    trouble: Option<Trouble>,
    returns_from_idle: u8,
}

/// An export that was answered.
#[derive(Clone, Copy)]
pub struct Export {
    pub at: Instant,
    /// `sending`, or else why the answer may not be the endpoint's.
    pub proves: Telemetry,
}

/// The strongest sign that has been seen lately.
#[derive(Clone, Copy)]
struct Trouble {
    sign: Sign,
    first_seen: Instant,
    last_seen: Instant,
}

impl Trouble {
    fn is_repeated(self) -> bool {
        self.last_seen - self.first_seen >= REPEATED
    }

    fn counts(self, now: Instant) -> bool {
        now - self.last_seen <= if self.is_repeated() { REPEATED_SIGN_COUNTS } else { LATELY }
    }

    fn cause(self) -> TelemetryCause {
        match self.sign {
            Sign::Refused => TelemetryCause::Refused,
            Sign::Unresolved | Sign::Unreachable | Sign::Unanswered => TelemetryCause::NoConnection,
            Sign::Unproven if !self.is_repeated() => TelemetryCause::TooEarly,
            Sign::Unproven | Sign::ShortConnections => TelemetryCause::ShortConnections,
        }
    }
}

impl History {
    /// The history of a watch that begins now.
    pub fn new(now: Instant) -> Self {
        Self { began: now, export: None, trouble: None, returns_from_idle: 0 }
    }

    /// Records an export. One that is older than the last is of no use.
    pub fn add_export(&mut self, export: Export) {
        if let Some(last) = self.export {
            if export.at < last.at {
                return;
            }
            if export.at - last.at > LATELY && self.trouble.is_none() {
                self.returns_from_idle = self.returns_from_idle.saturating_add(1);
            }
        }
        self.export = Some(export);
        self.trouble = None;
    }

    /// Records a sign. A weaker one yields to one that was seen lately, since a failure often shows both.
    pub fn add_sign(&mut self, sign: Sign, now: Instant) {
        match &mut self.trouble {
            Some(trouble) if trouble.sign == sign && now - trouble.last_seen <= REPEATED_SIGN_COUNTS => {
                trouble.last_seen = now;
            }
            Some(trouble) if trouble.sign > sign && now - trouble.last_seen <= LATELY => {}
            trouble => *trouble = Some(Trouble { sign, first_seen: now, last_seen: now }),
        }
    }

    /// Whether there was an export lately.
    pub fn has_recent_export(&self, now: Instant) -> bool {
        self.export.is_some_and(|export| now - export.at <= LATELY)
    }

    /// The container's state. `when_quiet` is the cause to give if there is neither an export nor a sign.
    pub fn state(&self, when_quiet: TelemetryCause, now: Instant) -> Telemetry {
        let trouble = self.trouble.filter(|trouble| trouble.counts(now));
        let is_bursty = self.returns_from_idle >= RETURNS_OF_BURSTY && trouble.is_none();
        let export_counts = if is_bursty { BURST_COUNTS } else { LATELY };
        if let Some(export) = self.export.filter(|export| now - export.at <= export_counts) {
            return export.proves;
        }
        let is_early = now - self.began < LATELY;
        let cause = match trouble {
            Some(trouble) if trouble.is_repeated() || !is_early => trouble.cause(),
            _ if is_early => TelemetryCause::TooEarly,
            _ => when_quiet,
        };
        cause.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays one look every 30 s, and gives a letter for the state after each.
    ///
    /// A look sees `e`, an export, `.`, nothing, or a sign: `r`efused, `u`nreachable, `d`NS, `s`hort or `?` for unproven.
    /// A state is `S`ending, `R`efused, `N`oConnection, `I`dle, `C` for ShortConnections or `-` for TooEarly.
    fn play(looks: &str) -> String {
        let began = Instant::now();
        let mut history = History::new(began);
        let states = looks.chars().zip(0..).map(|(seen, index)| {
            let now = began + Duration::from_secs(30 * index);
            match seen {
                'e' => history.add_export(Export { at: now, proves: Telemetry::SENDING }),
                'r' => history.add_sign(Sign::Refused, now),
                'u' => history.add_sign(Sign::Unreachable, now),
                'd' => history.add_sign(Sign::Unresolved, now),
                's' => history.add_sign(Sign::ShortConnections, now),
                '?' => history.add_sign(Sign::Unproven, now),
                _ => {}
            }
            match history.state(TelemetryCause::Idle, now).cause {
                None => 'S',
                Some(TelemetryCause::Refused) => 'R',
                Some(TelemetryCause::NoConnection) => 'N',
                Some(TelemetryCause::Idle) => 'I',
                Some(TelemetryCause::ShortConnections) => 'C',
                Some(TelemetryCause::TooEarly) => '-',
                Some(other) => panic!("{other:?}"),
            }
        });
        states.collect()
    }

    #[test]
    fn the_state_is_known_within_two_minutes_and_is_steady() {
        #[rustfmt::skip]
        let cases = [
            ("metrics every minute", "..e.e.e.",
                                     "--SSSSSS"),
            ("an idle service", "......",
                                "---III"),
            ("a dead endpoint", ".rr.r.r.",
                                "--RRRRRR"),
            ("a dead endpoint, and only metrics", "..u.u.u.",
                                                  "---NNNNN"),
            ("an endpoint that dies and returns", "eerrrre.",
                                                  "SSSSRRSS"),
            ("a restart of the endpoint", "ee.re",
                                          "SSSSS"),
            ("one failure of the application's", "....r....",
                                                 "---IRRRII"),
            ("an exporter that seldom tries", ".r.r.......r.....................",
                                              "---RRRRRRRRRRRRRRRRRRRRRRRRRRRRRI"),
            ("lookups between refusals", ".rdrdrd",
                                         "---RRRR"),
            ("a new cause", ".rrruuuu",
                            "--RRRRNN"),
            ("a connection for each export", "..s.s.s",
                                             "---CCCC"),
            ("a handshake, then an export", "..?.e.",
                                            "----SS"),
            ("a handshake for each export", "..?.?.?",
                                            "----CCC"),
            ("bursts", "e...e...e...e.....e...............................",
                       "SSSISSSISSSISSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSI"),
            ("bursts, then a failure", "e...e...e...e....r",
                                       "SSSISSSISSSISSSSSR"),
        ];
        for (name, looks, states) in cases {
            assert_eq!(play(looks), states, "{name}");
        }
    }
}
