//! The table of the functions with the most time, or with the largest change, for a terminal.

use std::cmp::Reverse;

use crate::event::{Event, State};
use crate::view::{Function, Side, Tally, View};

/// So many functions are listed for their own time, and then so many more for that of their callees.
const ROWS_BY_SELF: usize = 30;
const ROWS_BY_TOTAL: usize = 15;
/// A change of less than this share of all time is left out.
const MIN_CHANGE: f64 = 0.001;
/// Longer names push only their own row's source to the right.
const MAX_NAME_COLUMN: usize = 60;

/// One function's line.
struct Row<'a> {
    figures: Vec<String>,
    function: &'a Function,
    line: Option<u32>,
}

/// A function's shares of all time, in the base and in the profile.
struct Shares {
    before: f64,
    now: f64,
}

impl Shares {
    fn change(&self) -> f64 {
        self.now - self.before
    }

    /// Its three columns.
    fn figures(&self) -> [String; 3] {
        let percent = |share: f64| format!("{:.1}%", 100.0 * share);
        [format!("{:+.1}", 100.0 * self.change()), percent(self.before), percent(self.now)]
    }
}

/// The table for a view.
pub fn write(view: &View<'_>) -> String {
    match &view.base {
        None => hottest(view),
        Some(base) => changes(view, base),
    }
}

fn hottest(view: &View<'_>) -> String {
    let profile = view.side.profile;
    let tallies = Tally::of_each(&view.side.stacks, view.functions.len());
    let waits: &[State] = if profile.event == Event::Cpu { &[] } else { &[State::Blocked, State::Waiting] };
    let all = profile.total().max(1) as f64;
    let time = |count: u64| format!("{:.2}s", profile.seconds(count));
    let share = |count: u64| format!("{:.1}%", 100.0 * count as f64 / all);
    let row = |index: usize| {
        let tally = &tallies[index];
        let mut figures = vec![time(tally.own), share(tally.own), time(tally.total), share(tally.total)];
        figures.extend(waits.iter().map(|state| time(tally.total_in(*state))));
        Row { figures, function: &view.functions[index], line: tally.hottest_line() }
    };
    let chosen = choose(tallies.len(), |index| tallies[index].own, |index| tallies[index].total);
    let headings = ["SELF", "SELF%", "TOTAL", "TOTAL%", "BLOCKED", "WAITING"];
    table(&headings[..4 + waits.len()], chosen.into_iter().map(row).collect())
}

/// Each side's times are shares of its own total, so that profiles of different lengths and loads can be compared.
fn changes(view: &View<'_>, base: &Side<'_>) -> String {
    let sides = [base, &view.side];
    let [before, now] = sides.map(|side| Tally::of_each(&side.stacks, view.functions.len()));
    let [all_before, all_now] = sides.map(|side| side.profile.total().max(1) as f64);
    let shares = |index: usize, count: fn(&Tally) -> u64| Shares {
        before: count(&before[index]) as f64 / all_before,
        now: count(&now[index]) as f64 / all_now,
    };
    let (own, total) = (|index| shares(index, |tally| tally.own), |index| shares(index, |tally| tally.total));
    let row = |index: usize| Row {
        figures: [own(index).figures(), total(index).figures()].concat(),
        function: &view.functions[index],
        line: now[index].hottest_line(),
    };
    let size = |shares: Shares| (shares.change().abs() / MIN_CHANGE) as u64;
    let mut chosen = choose(now.len(), |index| size(own(index)), |index| size(total(index)));
    // What has grown most comes first, and what has shrunk most comes last.
    chosen.sort_by(|a, b| own(*b).change().total_cmp(&own(*a).change()));
    table(&["SELF+-", "BEFORE", "NOW", "TOTAL+-", "BEFORE", "NOW"], chosen.into_iter().map(row).collect())
}

/// The indexes of the functions to list, by two measures. One for which both are 0 is left out.
fn choose(functions: usize, by_self: impl Fn(usize) -> u64, by_total: impl Fn(usize) -> u64) -> Vec<usize> {
    let mut all = Vec::from_iter((0..functions).filter(|index| by_self(*index) > 0 || by_total(*index) > 0));
    all.sort_by_key(|index| Reverse((by_self(*index), by_total(*index))));
    let mut rest = all.split_off(all.partition_point(|index| by_self(*index) > 0).min(ROWS_BY_SELF));
    rest.sort_by_key(|index| Reverse(by_total(*index)));
    all.extend(rest.into_iter().take(ROWS_BY_TOTAL));
    all
}

fn table(headings: &[&str], rows: Vec<Row<'_>>) -> String {
    let mut lines =
        vec![(Vec::from_iter(headings.iter().map(ToString::to_string)), "FUNCTION".into(), "SOURCE".into())];
    for Row { figures, function, line } in rows {
        let line = line.map_or(String::new(), |line| format!(":{line}"));
        lines.push((figures, printable(&function.name), printable(&function.file) + &line));
    }
    let width_of = |column: usize| lines.iter().map(|(figures, ..)| figures[column].len()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..headings.len()).map(width_of));
    let name_width = lines.iter().map(|(_, name, _)| name.chars().count()).max().unwrap_or(0).min(MAX_NAME_COLUMN);
    let mut text = String::new();
    for (figures, name, source) in &lines {
        let figures =
            String::from_iter(figures.iter().zip(&widths).map(|(figure, width)| format!("{figure:>width$}  ")));
        text += format!("{figures}{name:name_width$}  {source}").trim_end();
        text.push('\n');
    }
    text
}

/// A name in which all that a terminal would act on is escaped.
fn printable(name: &str) -> String {
    let escaped =
        |letter: char| if letter.is_ascii_graphic() { letter.to_string() } else { letter.escape_debug().to_string() };
    name.chars().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Profile;
    use crate::testing::profile;

    #[test]
    fn a_function_counts_once_in_a_stack_and_names_stay_text() {
        let profile =
            profile(&["main;run:billing.py;run:billing.py 71", "main;run:search.py 20", "main;é\u{1b}[2J\u{202e} 9"]);
        let expected = r" SELF  SELF%  TOTAL  TOTAL%  FUNCTION            SOURCE
0.71s  71.0%  0.71s   71.0%  billing.run         billing.py:7
0.20s  20.0%  0.20s   20.0%  search.run          search.py:7
0.09s   9.0%  0.09s    9.0%  é\u{1b}[2J\u{202e}
0.00s   0.0%  1.00s  100.0%  main
";
        assert_eq!(write(&View::new(&profile, None)), expected);
    }

    #[test]
    fn a_wait_belongs_to_the_function_that_asked_for_it() {
        let profile = Profile { event: Event::OffCpu, ..profile(&["~pay@app;read@libc.so.6;schedule! 2500000"]) };
        let expected = " SELF   SELF%  TOTAL  TOTAL%  BLOCKED  WAITING  FUNCTION  SOURCE\n2.50s  100.0%  2.50s  100.0%    2.50s    0.00s  pay\n";
        assert_eq!(write(&View::new(&profile, None)), expected);
    }

    #[test]
    fn a_difference_is_one_of_shares_and_leaves_out_what_has_not_changed() {
        let (base, now) = (profile(&["main;a 80", "main;b 20"]), profile(&["main;a 4", "main;b 2", "main;c 4"]));
        let expected = "SELF+-  BEFORE    NOW  TOTAL+-  BEFORE    NOW  FUNCTION  SOURCE
 +40.0    0.0%  40.0%    +40.0    0.0%  40.0%  c
 -40.0   80.0%  40.0%    -40.0   80.0%  40.0%  a
";
        assert_eq!(write(&View::new(&now, Some(&base))), expected);
    }
}
