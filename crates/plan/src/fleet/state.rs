//! The states that a workload can be in.

use std::collections::BTreeMap;

use serde::Serialize;

/// How a workload's pods compare with a new one. Of several states that apply, the greatest is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// Nothing is asked for.
    Unselected,
    /// Its pods, if it has any, are as a new one would be.
    Current,
    /// A pod has an agent that the preload library did not load.
    StoodDown,
    /// Something is asked for and cannot be given.
    Refused,
    /// Something is asked for, and a hold keeps it from new pods.
    Withheld,
    /// A pod has something that a new one would not get.
    Unwanted,
    /// A pod has something from an older config or image.
    Stale,
    /// A pod lacks something that a new one would get.
    Missed,
    /// A pod fails, an injection may be the cause, and no restart would mend it.
    Failing,
}

impl State {
    /// Every state, in the order in which totals are shown.
    pub const ALL: [Self; 9] = [
        Self::Current,
        Self::Missed,
        Self::Stale,
        Self::Unwanted,
        Self::Refused,
        Self::Unselected,
        Self::Failing,
        Self::Withheld,
        Self::StoodDown,
    ];

    /// The name in output and in metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unselected => "unselected",
            Self::Current => "current",
            Self::StoodDown => "stood-down",
            Self::Refused => "refused",
            Self::Withheld => "withheld",
            Self::Unwanted => "unwanted",
            Self::Stale => "stale",
            Self::Missed => "missed",
            Self::Failing => "failing",
        }
    }

    /// Whether new pods would fix it.
    pub fn needs_restart(self) -> bool {
        matches!(self, Self::Unwanted | Self::Stale | Self::Missed)
    }

    /// Whether anything is wrong, which fails `status --strict`.
    pub fn is_problem(self) -> bool {
        !matches!(self, Self::Unselected | Self::Current)
    }
}

/// The number of workloads in each state.
#[derive(Debug, Default)]
pub struct Totals(BTreeMap<State, u32>);

impl Totals {
    /// Counts one more workload.
    pub fn add(&mut self, state: State) {
        *self.0.entry(state).or_default() += 1;
    }

    /// Each state with its count, zero included, in the order of [`State::ALL`].
    pub fn iter(&self) -> impl Iterator<Item = (State, u32)> {
        State::ALL.into_iter().map(|state| (state, self.0.get(&state).copied().unwrap_or(0)))
    }
}
