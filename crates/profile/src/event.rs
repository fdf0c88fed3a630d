//! Which of a thread's time a profile measures.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What a thread was doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It had a CPU.
    #[default]
    Running,
    /// It slept, as for a lock, a socket, a disk or a timer.
    Blocked,
    /// It was ready to run, and had no CPU.
    Waiting,
}

/// Which states a profile has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// Running, counted in samples.
    #[default]
    Cpu,
    /// Blocked and waiting, in microseconds.
    OffCpu,
    /// All three, in microseconds.
    Wall,
}

impl State {
    /// All states.
    pub const ALL: [Self; 3] = [Self::Running, Self::Blocked, Self::Waiting];

    /// The words for it in a sentence or a label.
    pub fn words(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Blocked => "blocked",
            Self::Waiting => "waiting for a CPU",
        }
    }

    /// The frame that ends a stack in this state. A running one has none.
    pub(crate) fn frame(self) -> Option<String> {
        (self != Self::Running).then(|| format!("[{}]", self.words()))
    }
}

impl Event {
    /// The help of `--event`.
    pub const HELP: &str = "Which time to show: cpu, off-cpu (blocked or waiting for a CPU) or wall (both)";

    /// Whether its profiles have the time in a state.
    pub fn includes(self, state: State) -> bool {
        match self {
            Self::Cpu => state == State::Running,
            Self::OffCpu => state != State::Running,
            Self::Wall => true,
        }
    }
}

impl FromStr for Event {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "cpu" => Ok(Self::Cpu),
            "off-cpu" => Ok(Self::OffCpu),
            "wall" => Ok(Self::Wall),
            _ => Err("it is not cpu, off-cpu or wall"),
        }
    }
}
