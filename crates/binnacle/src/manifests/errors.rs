//! The errors of an input, of which only the first are kept.

use anyhow::{Result, bail};

use crate::output::report;

/// How many errors are shown before the rest are only counted.
const MAX_SHOWN: usize = 20;

/// Collects errors, so that a user can mend several at once.
#[derive(Default)]
pub struct Errors {
    shown: Vec<String>,
    more: usize,
}

impl Errors {
    pub fn add(&mut self, error: String) {
        if self.shown.len() < MAX_SHOWN { self.shown.push(error) } else { self.more += 1 }
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    /// Reports all errors but the last, and fails with that one.
    pub fn into_result(mut self) -> Result<()> {
        if self.more > 0 {
            self.shown.push(format!("and {} more", self.more));
        }
        let Some(last) = self.shown.pop() else { return Ok(()) };
        for error in self.shown {
            report("error", error);
        }
        bail!(last)
    }
}
