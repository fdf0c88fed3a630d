//! Finds out, and remembers, how to leave a frame at each address of one file.

use std::collections::HashMap;
use std::sync::Arc;

use super::cfi::Index;
use super::elf::Elf;
use super::go::{self, GoFrame};
use super::row::Row;
use super::source::Source;
use super::table_budget::TableBudget;
use crate::arch::SIGNAL_RETURN;

const MAX_CACHED_STEPS: usize = 16384;
/// Roughly what one cached step takes.
const STEP_BYTES: usize = 250;

/// How to get from a frame to its caller's.
#[derive(Clone)]
pub enum Step {
    /// By a row of the unwind table.
    Table(Arc<Row>),
    /// By what Go's table says of the frame.
    Go(GoFrame),
    /// By the context that the kernel saved for a signal.
    SignalReturn,
    /// Nothing is known, so the frame pointer is the only hope.
    Unknown,
}

impl Step {
    /// Whether the caller was interrupted and made no call, so that its address is exact.
    pub fn is_signal(&self) -> bool {
        match self {
            Self::SignalReturn => true,
            Self::Table(row) => row.is_signal(),
            Self::Go(_) | Self::Unknown => false,
        }
    }
}

/// What has been read of one file for unwinding.
#[derive(Default)]
pub struct Unwinding {
    index: Option<Index>,
    steps: HashMap<u64, Step>,
}

impl Unwinding {
    /// The step at an address of the file. `go` gives Go's table, and is called only for a new address.
    pub fn step<'a>(
        &mut self,
        address: u64,
        source: &Source,
        elf: &Elf,
        budget: &TableBudget,
        go: impl FnOnce() -> Option<&'a go::Table>,
    ) -> Step {
        if self.steps.len() >= MAX_CACHED_STEPS {
            self.steps.clear();
        }
        if let Some(step) = self.steps.get(&address) {
            return step.clone();
        }
        // This answer is not cached, since there may be room for the index later.
        let Some(index) = budget.load(&mut self.index, || Index::read(source, elf), Index::bytes) else {
            return Step::Unknown;
        };
        let step = if let Some(frame) = go().and_then(|go| go.frame(source, address)) {
            Step::Go(frame)
        } else if let Some(row) = index.row(source, elf, address) {
            Step::Table(row.into())
        } else if is_signal_return(source, elf, address) {
            Step::SignalReturn
        } else {
            Step::Unknown
        };
        self.steps.insert(address, step.clone());
        step
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.index.as_ref().map_or(0, Index::bytes) + self.steps.len() * STEP_BYTES
    }
}

/// Whether an address is at the code that returns from a signal handler.
///
/// That reaches from just before the code, as a return address is looked up, to just after it, while the kernel restores.
fn is_signal_return(source: &Source, elf: &Elf, address: u64) -> bool {
    let Some(offset) = elf.offset_of(address) else { return false };
    let length = SIGNAL_RETURN.len();
    let around = source.read_up_to(offset.saturating_sub(length as u64), 2 * length + 1);
    around.windows(length).any(|code| code == SIGNAL_RETURN)
}
