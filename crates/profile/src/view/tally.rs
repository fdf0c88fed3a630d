//! Adds up the time of each function.

use std::collections::BTreeMap;

use super::frame::Stack;
use crate::event::State;

/// The counts of one function.
#[derive(Clone, Default)]
pub struct Tally {
    /// Of the stacks in which it is the innermost function that is shown.
    pub own: u64,
    /// Of the stacks that have it, however often.
    pub total: u64,
    /// The same, by state.
    total_by_state: [u64; State::ALL.len()],
    /// Of the stacks in which it is innermost, by its line.
    lines: BTreeMap<u32, u64>,
}

impl Tally {
    /// A tally for each of a view's functions, of which there are so many.
    pub fn of_each(stacks: &[Stack<'_>], functions: usize) -> Vec<Self> {
        let mut tallies = vec![Self::default(); functions];
        let mut last_stack_with = vec![None; functions];
        for (index, stack) in stacks.iter().enumerate() {
            let count = stack.sample.count;
            for frame in stack.code() {
                let is_recursion = last_stack_with[frame.function].replace(index) == Some(index);
                if !is_recursion {
                    tallies[frame.function].total += count;
                    tallies[frame.function].total_by_state[stack.sample.state as usize] += count;
                }
            }
            if let Some(leaf) = stack.code().next_back() {
                tallies[leaf.function].own += count;
                *tallies[leaf.function].lines.entry(leaf.line).or_default() += count;
            }
        }
        tallies
    }

    /// The part of its total that is in a state.
    pub fn total_in(&self, state: State) -> u64 {
        self.total_by_state[state as usize]
    }

    /// The line that has most of its own time, if that is known.
    pub fn hottest_line(&self) -> Option<u32> {
        self.lines.iter().max_by_key(|(_, count)| **count).map(|(line, _)| *line).filter(|line| *line > 0)
    }
}
