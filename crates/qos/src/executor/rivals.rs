//! When to stop mending a file that someone else keeps changing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MOST_MENDS: usize = 3;
/// Mends count for this long, and a file is left to a rival for as long.
const RIVALRY: Duration = Duration::from_secs(1800);

/// When each file was found changed.
#[derive(Default)]
pub struct Rivals(HashMap<PathBuf, Vec<Instant>>);

impl Rivals {
    pub fn has_yielded(&self, path: &Path) -> bool {
        self.0.get(path).is_some_and(|times| times.len() > MOST_MENDS)
    }

    /// If this is one too many, says so in words for the audit.
    pub fn count_mend(&mut self, path: &Path) -> Option<String> {
        let times = self.0.entry(path.into()).or_default();
        times.retain(|time| time.elapsed() < RIVALRY);
        times.push(Instant::now());
        let minutes = RIVALRY.as_secs() / 60;
        self.has_yielded(path)
            .then(|| format!("it was mended {MOST_MENDS} times, so it is left alone for {minutes} minutes"))
    }

    pub fn forget_old(&mut self) {
        self.0.retain(|_, times| times.last().is_some_and(|last| last.elapsed() < RIVALRY));
    }
}
