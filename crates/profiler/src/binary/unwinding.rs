//! Finds out, and remembers, how to leave a frame at each address of one file.

use std::collections::HashMap;
use std::sync::Arc;

use super::cfi::Index;
use super::debug_frame::DebugFrame;
use super::derivation::{Reach, derive_row};
use super::elf::Elf;
use super::go::{self, GoFrame};
use super::point::Point;
use super::row::Row;
use super::source::Source;
use super::table_budget::TableBudget;
use crate::arch::{SIGNAL_RETURN, THREAD_EXIT};

const MAX_CACHED_STEPS: usize = 16384;
/// Roughly what one cached step takes.
const STEP_BYTES: usize = 250;

/// How to get from a frame to its caller's.
#[derive(Clone)]
pub enum Step {
    /// By a row of the unwind table.
    Table(Arc<Row>),
    /// By a row that was derived from the code. That can be wrong, so its result must be checked.
    Derived(Arc<Row>),
    /// By what Go's table says of the frame.
    Go(GoFrame),
    /// By the context that the kernel saved for a signal.
    SignalReturn,
    /// There is no caller: the code ends the thread.
    ThreadExit,
    /// Nothing is known.
    Unknown,
}

impl Step {
    /// Whether the caller was interrupted and made no call, so that its address is exact.
    pub fn is_signal(&self) -> bool {
        match self {
            Self::SignalReturn => true,
            Self::Table(row) => row.is_signal(),
            Self::Derived(_) | Self::Go(_) | Self::ThreadExit | Self::Unknown => false,
        }
    }
}

/// What has been read of one file for unwinding.
#[derive(Default)]
pub struct Unwinding {
    index: Option<Index>,
    debug_frame: Option<DebugFrame>,
    steps: HashMap<Point, Step>,
    has_table: HashMap<u64, bool>,
}

impl Unwinding {
    /// The step at a point in the file. `go` gives Go's table, and is called only for a new point.
    pub fn step<'a>(
        &mut self,
        point: Point,
        source: &Source,
        elf: &Elf,
        budget: &TableBudget,
        go: impl FnOnce() -> Option<&'a go::Table>,
    ) -> Step {
        if self.steps.len() >= MAX_CACHED_STEPS {
            self.steps.clear();
        }
        if let Some(step) = self.steps.get(&point) {
            return step.clone();
        }
        let in_go = go().and_then(|go| go.frame(source, point.address()));
        // A lack of room is not cached, since there may be room for the tables later.
        let Some(step) = in_go.map(Step::Go).or_else(|| self.native_step(point, source, elf, budget)) else {
            return Step::Unknown;
        };
        self.steps.insert(point, step.clone());
        step
    }

    /// Whether `.eh_frame` covers an address.
    pub fn has_table_for(&mut self, address: u64, source: &Source, elf: &Elf, budget: &TableBudget) -> bool {
        if self.has_table.len() >= MAX_CACHED_STEPS {
            self.has_table.clear();
        }
        let Some(index) = budget.load(&mut self.index, || Index::read(source, elf), Index::bytes) else { return true };
        *self.has_table.entry(address).or_insert_with(|| index.row(source, elf, address).is_some())
    }

    /// `None` if there is no room for a table.
    fn native_step(&mut self, point: Point, source: &Source, elf: &Elf, budget: &TableBudget) -> Option<Step> {
        let index = budget.load(&mut self.index, || Index::read(source, elf), Index::bytes)?;
        if let Some(row) = index.row(source, elf, point.address()) {
            return Some(Step::Table(row.into()));
        }
        let debug_frame = budget.load(&mut self.debug_frame, || DebugFrame::read(source, elf), DebugFrame::bytes)?;
        Some(
            debug_frame
                .row(point.address())
                .map_or_else(|| step_by_code(point, source, elf), |row| Step::Table(row.into())),
        )
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let tables =
            self.index.as_ref().map_or(0, Index::bytes) + self.debug_frame.as_ref().map_or(0, DebugFrame::bytes);
        tables + self.steps.len() * STEP_BYTES + self.has_table.capacity() * size_of::<(u64, bool)>()
    }
}

/// The step for code that no table covers.
fn step_by_code(point: Point, source: &Source, elf: &Elf) -> Step {
    let code_at = |address: u64, length| Some(source.read_up_to(elf.offset_of(address)?, length));
    // The point may be anywhere from the start of a piece of code to just after it, while the kernel works for it.
    let is_at = |piece: &[u8]| {
        let around = code_at(point.resumes_at().wrapping_sub(piece.len() as u64), 2 * piece.len()).unwrap_or_default();
        around.windows(piece.len()).any(|code| code == piece)
    };
    if is_at(SIGNAL_RETURN) {
        return Step::SignalReturn;
    }
    if is_at(THREAD_EXIT) {
        return Step::ThreadExit;
    }
    derive_row(point, Reach::Function, code_at).map_or(Step::Unknown, |row| Step::Derived(row.into()))
}
