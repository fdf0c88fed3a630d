//! Counts how often someone else has changed a file, so that the executor does not fight over it for ever.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How often a value is reapplied within the window, before the file is left to the other writer.
pub const MAX_REAPPLIES: usize = 3;
/// A conflict counts for this long, and a file is left to the other writer for as long.
const WINDOW: Duration = Duration::from_secs(1800);

/// How the conflict over one file stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Our value was reapplied so many times within the window, which is usually none.
    Reapplied { times: usize },
    /// The file is left to the other writer.
    Yielded,
}

/// When each file was found changed by someone else.
#[derive(Default)]
pub struct Conflicts {
    times: HashMap<PathBuf, Vec<Instant>>,
}

impl Conflicts {
    /// How the conflict over a file stands.
    pub fn standing(&self, path: &Path, now: Instant) -> Standing {
        let times = self.times.get(path).map_or(&[][..], Vec::as_slice);
        if times.len() > MAX_REAPPLIES {
            return Standing::Yielded;
        }
        Standing::Reapplied { times: times.iter().filter(|time| is_recent(**time, now)).count() }
    }

    /// Counts one conflict over a file.
    pub fn count(&mut self, path: &Path, now: Instant) {
        let times = self.times.entry(path.into()).or_default();
        times.retain(|time| is_recent(*time, now));
        times.push(now);
    }

    /// Forgets the files that have had no conflict within the window.
    pub fn forget_old(&mut self, now: Instant) {
        self.times.retain(|_, times| times.last().is_some_and(|last| is_recent(*last, now)));
    }
}

fn is_recent(time: Instant, now: Instant) -> bool {
    now - time < WINDOW
}

/// The error in the record of a file that is left to another writer.
pub fn why_yielded() -> String {
    format!("it was mended {MAX_REAPPLIES} times, so it is left alone for {} minutes", WINDOW.as_secs() / 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_yielded_after_four_conflicts_within_the_window_until_a_window_after_the_last() {
        let (path, start) = (Path::new("file"), Instant::now());
        let at = |minute: u64| start + Duration::from_secs(60 * minute);
        for (minutes, now, expected) in [
            (&[][..], 0, Standing::Reapplied { times: 0 }),
            (&[0, 1, 2], 3, Standing::Reapplied { times: 3 }),
            (&[0, 1, 2], 30, Standing::Reapplied { times: 2 }),
            (&[0, 10, 20, 30], 31, Standing::Reapplied { times: 3 }),
            (&[0, 1, 2, 3], 32, Standing::Yielded),
            (&[0, 1, 2, 3], 33, Standing::Reapplied { times: 0 }),
        ] {
            let mut conflicts = Conflicts::default();
            for minute in minutes {
                conflicts.count(path, at(*minute));
            }
            conflicts.forget_old(at(now));
            assert_eq!(conflicts.standing(path, at(now)), expected, "{minutes:?} at {now}");
        }
    }
}
