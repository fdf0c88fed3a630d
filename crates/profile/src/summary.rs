//! Says how complete a profile is, and what would make it more so.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::Duration;

use crate::event::{Event, State};
use crate::marker;
use crate::model::{Kind, Location, Profile, Sample};

/// A summary names at most so many gaps, and only those that affect one sample in so many.
const MAX_GAPS: usize = 3;
const RAREST_GAP: u64 = 200;

/// Why a stack is not whole or not named.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gap<'a> {
    CutOff,
    Overflow,
    Unopened,
    Unsupported { runtime: &'a str },
    Unread,
    NoSymbols { file: &'a str },
    GeneratedCode,
}

impl Display for Gap<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CutOff => write!(out, "are too deep, or end in code that needs unwind tables or frame pointers"),
            Self::Overflow => write!(out, "need a shorter profile or a narrower filter"),
            Self::Unopened => write!(out, "need a file that was gone, out of reach or past the limit of open files"),
            Self::Unsupported { runtime } => {
                write!(out, "need a supported runtime, which this build of {runtime} is not")
            }
            Self::Unread => {
                write!(out, "ran code that was gone before it could be read, or were the first of their program")
            }
            Self::NoSymbols { file } => write!(out, "need the symbols of {}", file.escape_debug()),
            Self::GeneratedCode => write!(out, "need a perf map for their generated code"),
        }
    }
}

/// How many of a profile's samples have good stacks.
#[derive(Default)]
struct Coverage<'a> {
    /// All samples.
    total: u64,
    /// Those whose stack reaches its root.
    whole: u64,
    /// Those whose stack has the program's own names.
    ///
    /// If a stack has frames of a runtime's language, each of those must have its name. Otherwise the innermost function
    /// in user space must.
    named: u64,
    gaps: BTreeMap<Gap<'a>, u64>,
}

impl Profile {
    /// Counts the samples with good stacks.
    fn coverage(&self) -> Coverage<'_> {
        let mut coverage = Coverage::default();
        for sample in &self.samples {
            let cut_off = self.markers(sample).any(|name| name == marker::CUT_OFF).then_some(Gap::CutOff);
            let unnamed = self.gap_in_names(sample);
            let count_if = |is_good: bool| if is_good { sample.count } else { 0 };
            coverage.total += sample.count;
            coverage.whole += count_if(cut_off.is_none());
            coverage.named += count_if(unnamed.is_none());
            // What leaves a stack without names is mostly also what cuts it off.
            if let Some(gap) = unnamed.or(cut_off) {
                *coverage.gaps.entry(gap).or_default() += sample.count;
            }
        }
        coverage
    }

    /// One line about the profile, such as `990 samples in 10.0 s, 3 with a cut-off stack, 0 lost; 99.6% whole, 100% named`.
    pub fn summary(&self) -> String {
        let Coverage { total, whole, named, gaps } = self.coverage();
        if self.is_from_folded_stacks() {
            return format!("a total count of {total}");
        }
        let seconds = Duration::from_nanos(self.duration_nanos).as_secs_f64();
        let lost: u64 = self.lost.values().sum();
        let mut summary = if self.event == Event::Cpu {
            format!("{total} samples in {seconds:.1} s, {} with a cut-off stack, {lost} lost", total - whole)
        } else {
            format!("{} over {seconds:.1} s, {lost} lost", self.time_by_state())
        };
        for (cause, count) in self.lost.iter().filter(|(_, count)| **count > 0) {
            summary += &format!(" ({count}: {cause})");
        }
        if total == 0 {
            return summary;
        }
        // A share is rounded down, so that 100% means all.
        let percent = |count: u64| (u128::from(count) * 1000 / u128::from(total)) as f64 / 10.0;
        summary += &format!("; {}% whole, {}% named", percent(whole), percent(named));
        let mut gaps = Vec::from_iter(gaps.into_iter().filter(|(_, count)| count.saturating_mul(RAREST_GAP) >= total));
        gaps.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        for (gap, count) in gaps.into_iter().take(MAX_GAPS) {
            summary += &format!("; {}% {gap}", percent(count));
        }
        summary
    }

    fn time_by_state(&self) -> String {
        let states = State::ALL.into_iter().filter(|state| self.event.includes(*state));
        Vec::from_iter(states.map(|state| format!("{:.2} s {}", self.seconds_in(state), state.words()))).join(", ")
    }

    fn frames<'a>(&'a self, sample: &'a Sample) -> impl Iterator<Item = &'a Location> {
        sample.stack.iter().map(|index| &self.locations[*index])
    }

    fn markers<'a>(&'a self, sample: &'a Sample) -> impl Iterator<Item = &'a str> {
        let markers = self.frames(sample).filter(|frame| frame.kind == Kind::Marker);
        markers.flat_map(|frame| &frame.lines).map(|line| line.function.as_str())
    }

    fn gap_in_names<'a>(&'a self, sample: &'a Sample) -> Option<Gap<'a>> {
        let in_user_space = || self.frames(sample).filter(|frame| !matches!(frame.kind, Kind::Kernel | Kind::Marker));
        let of_language = || in_user_space().filter(|frame| !matches!(frame.kind, Kind::Native | Kind::Jit));
        let is_unnamed = |frame: &&Location| frame.lines.is_empty();
        let has_language = of_language().next().is_some();
        let unnamed =
            if has_language { of_language().find(is_unnamed) } else { in_user_space().next().filter(is_unnamed) };

        let Some(name) = self.markers(sample).filter(|name| *name != marker::CUT_OFF).last() else {
            return Some(
                unnamed?.file.map_or(Gap::GeneratedCode, |file| Gap::NoSymbols { file: self.files[file].name() }),
            );
        };
        match (name, name.strip_prefix(marker::UNSUPPORTED)) {
            // A perf map has named its frames all the same.
            (_, Some(_)) if has_language && unnamed.is_none() => None,
            (_, Some(runtime)) => Some(Gap::Unsupported { runtime: runtime.trim_end_matches(']') }),
            (marker::OVERFLOW, _) => Some(Gap::Overflow),
            (marker::UNOPENED, _) => Some(Gap::Unopened),
            _ => Some(Gap::Unread),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{File, Line};

    /// A profile of 1.5 s. A stack has a letter for each frame, from the leaf: `n` is named and `s` is stripped native
    /// code, `p` is Python, `j` is unnamed Java, and the rest are markers.
    fn profile(stacks: &[(&str, u64)]) -> Profile {
        let frame = |kind, file, name: &str| Location {
            kind,
            file,
            address: 1,
            lines: Vec::from_iter((!name.is_empty()).then(|| Line::named(name))),
        };
        let locations = vec![
            frame(Kind::Native, Some(0), "main"),
            frame(Kind::Native, Some(0), ""),
            frame(Kind::Cpython, None, "run"),
            frame(Kind::Jvm, None, ""),
            frame(Kind::Marker, None, marker::CUT_OFF),
            frame(Kind::Marker, None, &marker::unsupported("Ruby", Some("9.0.1"))),
            frame(Kind::Marker, None, &marker::unread("Python")),
        ];
        let sample = |(letters, count): &(&str, u64)| {
            let stack = letters.chars().map(|letter| "nspjcur".find(letter).unwrap()).collect();
            Sample { stack, count: *count, ..Sample::default() }
        };
        let files = vec![File { path: "/bin/app".into(), ..File::default() }];
        Profile {
            duration_nanos: 1_500_000_000,
            files,
            locations,
            samples: stacks.iter().map(sample).collect(),
            ..Profile::default()
        }
    }

    #[test]
    fn the_summary_counts_cut_off_stacks_and_gives_the_causes_of_losses() {
        let lost = [("full".into(), 4), ("none".into(), 0)].into();
        let summary = Profile { lost, ..profile(&[("n", 2999), ("nc", 1)]) }.summary();
        assert_eq!(summary, "3000 samples in 1.5 s, 1 with a cut-off stack, 4 lost (4: full); 99.9% whole, 100% named");
        assert_eq!(profile(&[]).summary(), "0 samples in 1.5 s, 0 with a cut-off stack, 0 lost");
    }

    #[test]
    fn the_summary_says_what_would_name_a_stack() {
        for (stack, expected) in [
            ("ns", "100% whole, 100% named"),
            ("sps", "100% whole, 100% named"),
            ("pnu", "100% whole, 100% named"),
            ("sn", "100% whole, 0% named; 100% need the symbols of app"),
            ("njc", "0% whole, 0% named; 100% need a perf map for their generated code"),
            ("nu", "100% whole, 0% named; 100% need a supported runtime, which this build of Ruby 9.0.1 is not"),
            (
                "prn",
                "100% whole, 0% named; 100% ran code that was gone before it could be read, or were the first of their program",
            ),
            (
                "pc",
                "0% whole, 100% named; 100% are too deep, or end in code that needs unwind tables or frame pointers",
            ),
        ] {
            assert_eq!(profile(&[(stack, 1)]).summary().split_once("; ").unwrap().1, expected, "{stack}");
        }
    }
}
