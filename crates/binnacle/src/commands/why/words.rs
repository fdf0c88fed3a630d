//! The report of `binnacle why` as text.

use binnacle_api::moment::timestamp;
use binnacle_api::table::table;
use binnacle_api::text::Text;
use k8s_openapi::jiff::{Timestamp, Zoned};

use super::actions::Action;
use super::causes::Cause;
use super::period::Period;
use super::report::{Blocked, Culprit, Hot, Report, Time};
use super::usage::Code;

/// The text has only the first so many actions.
const MAX_ACTIONS: usize = 8;

impl Time {
    fn rows(&self) -> [(&'static str, f64); 6] {
        [
            ("running", self.running),
            ("blocked", self.blocked),
            ("waiting for a neighbour", self.waiting_for_neighbours),
            ("waiting for its own threads or the system", self.waiting_otherwise),
            ("throttled by its own limit", self.throttled_by_own_limit),
            ("throttled by the guard", self.throttled_by_guard),
        ]
    }
}

impl Report {
    /// The report for people, with times on the clock of `now`.
    pub fn text(&self, now: &Zoned) -> Text {
        let pods = if self.pods.len() == 1 { "1 pod".into() } else { format!("{} pods", self.pods.len()) };
        let Period(window) = self.period;
        let mut text = Text::line(format_args!("{}, {}, {pods}", self.workload, window.in_words(now)));
        let tables = [self.code_text(), self.blocked_text(), self.culprits_text()].into_iter().flatten();
        for section in
            [self.causes_text(now), self.time_text()].into_iter().chain(tables).chain([self.actions_text(now)])
        {
            text.push("");
            text.append(&section);
        }
        text.push("");
        text.push("Not known:");
        self.unknown.iter().for_each(|line| text.push(format_args!("  - {line}")));
        text
    }

    fn causes_text(&self, now: &Zoned) -> Text {
        let line = |(index, cause): (usize, &Cause)| {
            let clock = |millis| clock_time(timestamp(millis), now);
            let when = cause.period.map(|Period(window)| {
                format!(" From {} to {}.", clock(window.since_millis), clock(window.until_millis))
            });
            format!("{} {}{}", if index == 0 { "Cause:" } else { "Also: " }, cause.message, when.unwrap_or_default())
        };
        if self.causes.is_empty() {
            Text::line("No cause stands out.")
        } else {
            self.causes.iter().enumerate().map(line).collect()
        }
    }

    fn time_text(&self) -> Text {
        let before = |index: usize| self.time_before.as_ref().map_or("-".into(), |time| seconds(time.rows()[index].1));
        let rows = self
            .time
            .rows()
            .into_iter()
            .enumerate()
            .map(|(index, (name, now))| [name.into(), seconds(now), before(index)]);
        table(["TIME OF ALL THREADS", "DURING", "BEFORE"], rows)
    }

    fn code_text(&self) -> Option<Text> {
        let percent = |share: f64| format!("{:.0}%", 100.0 * share);
        let row = |Hot { code, share, share_before }: &Hot| {
            [code.function.clone(), percent(*share), share_before.map_or("-".into(), percent), code.source.clone()]
        };
        let old_revision = self.compared_with.as_ref().and_then(|base| base.strip_prefix("revision "));
        let [now, before] = match old_revision {
            Some(hash) => ["NEW REVISION".into(), format!("OLD ({hash})")],
            None => ["DURING", "BEFORE"].map(String::from),
        };
        let headings = ["HOTTEST CODE", &now, &before, "SOURCE"];
        (!self.hottest.is_empty()).then(|| table(headings, self.hottest.iter().map(row)))
    }

    fn blocked_text(&self) -> Option<Text> {
        let row = |each: &Blocked| {
            [each.code.function.clone(), seconds(each.seconds), each.on.words().into(), each.code.source.clone()]
        };
        (!self.blocked.is_empty()).then(|| table(["BLOCKED IN", "TIME", "FOR", "SOURCE"], self.blocked.iter().map(row)))
    }

    fn culprits_text(&self) -> Option<Text> {
        let row = |culprit: &Culprit| {
            let Code { function, source } = culprit.code.clone().unwrap_or_default();
            [culprit.pod.clone(), seconds(culprit.seconds), function, source]
        };
        (!self.culprits.is_empty())
            .then(|| table(["WAITED FOR", "TIME", "WHICH RAN", "SOURCE"], self.culprits.iter().map(row)))
    }

    fn actions_text(&self, now: &Zoned) -> Text {
        let mut text = Text::line(if self.actions.is_empty() {
            "binnacle is not known to have done anything to it meanwhile."
        } else {
            "binnacle meanwhile:"
        });
        for Action { time, message, count, .. } in self.actions.iter().take(MAX_ACTIONS) {
            let repeats = if *count > 1 { format!(" (the first of {count})") } else { String::new() };
            text.push(format_args!("  {}  {message}{repeats}", clock_time(time.parse().unwrap_or_default(), now)));
        }
        if self.actions.len() > MAX_ACTIONS {
            text.push(format_args!("  and {} more, which -o json has", self.actions.len() - MAX_ACTIONS));
        }
        text
    }
}

fn seconds(seconds: f64) -> String {
    format!("{seconds:.1} s")
}

fn clock_time(time: Timestamp, now: &Zoned) -> String {
    time.to_zoned(now.time_zone().clone()).strftime("%T").to_string()
}
