//! The files that cannot be read or written, so that each is retried slowly and recorded once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const RETRY_AFTER: Duration = Duration::from_secs(3);

struct Failure {
    error: String,
    retry_at: Instant,
}

/// The last failure of each file that has not been written since.
#[derive(Default)]
pub struct Failures {
    by_path: HashMap<PathBuf, Failure>,
}

impl Failures {
    /// Notes a failure. True if it differs from the file's last one.
    pub fn note(&mut self, path: &Path, error: &str) -> bool {
        let failure = Failure { error: error.into(), retry_at: Instant::now() + RETRY_AFTER };
        let earlier = self.by_path.insert(path.into(), failure);
        earlier.is_none_or(|earlier| earlier.error != error)
    }

    /// Forgets a file's failure, after a write has worked.
    pub fn clear(&mut self, path: &Path) {
        self.by_path.remove(path);
    }

    /// Whether the last try of a file failed.
    pub fn contains(&self, path: &Path) -> bool {
        self.by_path.contains_key(path)
    }

    /// Whether a file may be written, or has to wait for its retry.
    pub fn may_try(&self, path: &Path) -> bool {
        self.by_path.get(path).is_none_or(|failure| Instant::now() >= failure.retry_at)
    }

    /// Ends the wait of every file.
    pub fn retry_now(&mut self) {
        let now = Instant::now();
        for failure in self.by_path.values_mut() {
            failure.retry_at = now;
        }
    }

    /// Keeps only the failures of some files.
    pub fn retain(&mut self, is_kept: impl Fn(&Path) -> bool) {
        self.by_path.retain(|path, _| is_kept(path));
    }
}
