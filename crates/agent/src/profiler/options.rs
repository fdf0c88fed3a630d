//! What each kind of consumer asks of the sampler, and what it may use.

use std::time::Duration;

use super::dwarf::DwarfLimits;
use super::filter::Filter;

/// Samples a second on each CPU, unless the user says otherwise.
const CONTINUOUS_FREQUENCY: u32 = 19;
const ONE_OFF_FREQUENCY: u32 = 99;

/// What one subscription may use.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The memory for stacks that wait for the unwinder.
    pub queue_bytes: usize,
    /// The memory for the stacks of one profile.
    pub profile_bytes: usize,
    /// The limits on reading debug information.
    pub dwarf: DwarfLimits,
    /// The longest that stopping, or naming a profile, may take.
    pub timeout: Duration,
}

impl Limits {
    const CONTINUOUS: Self = Self {
        queue_bytes: 8 << 20,
        profile_bytes: 16 << 20,
        dwarf: DwarfLimits::CONTINUOUS,
        timeout: Duration::from_secs(60),
    };
    const ON_REQUEST: Self = Self { dwarf: DwarfLimits::ON_REQUEST, ..Self::CONTINUOUS };
    const ONE_OFF: Self = Self {
        queue_bytes: 128 << 20,
        profile_bytes: 512 << 20,
        dwarf: DwarfLimits::ONE_OFF,
        timeout: Duration::from_secs(3600),
    };
}

/// The terms of one subscription.
pub struct Options {
    /// Samples a second on each CPU.
    pub frequency: u32,
    /// Which tasks to sample.
    pub filter: Filter,
    /// What it may use.
    pub limits: Limits,
    /// Whether a profile has the time of each sample, which takes memory for as long as it is gathered.
    pub keeps_times: bool,
}

impl Options {
    /// The terms for a daemon that exports a profile every few seconds.
    pub fn continuous(filter: Filter, frequency: Option<u32>) -> Self {
        let frequency = frequency.unwrap_or(CONTINUOUS_FREQUENCY);
        Self { frequency, filter, limits: Limits::CONTINUOUS, keeps_times: true }
    }

    /// The terms for one profile of some pods, which a daemon takes beside its other work.
    pub fn on_request(frequency: u32) -> Self {
        Self { frequency, filter: Filter::pods_only(), limits: Limits::ON_REQUEST, keeps_times: false }
    }

    /// The terms for a command that writes one profile and exits.
    pub fn one_off(filter: Filter, frequency: Option<u32>) -> Self {
        let frequency = frequency.unwrap_or(ONE_OFF_FREQUENCY);
        Self { frequency, filter, limits: Limits::ONE_OFF, keeps_times: false }
    }
}
