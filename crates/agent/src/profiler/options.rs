//! What each kind of consumer asks of the sampler, and what it may use.

use std::time::Duration;

use binnacle_profile::Event;

use super::dwarf::DwarfLimits;
use super::filter::Filter;
use super::off_cpu::OffCpu;

/// Samples a second on each CPU, unless the user says otherwise.
const CONTINUOUS_FREQUENCY: u32 = 19;
const ONE_OFF_FREQUENCY: u32 = 99;
/// The viewer shows no finer time than this, and a stack that is sampled again within it takes no more memory.
const COARSE_TIME_NANOS: u64 = 100_000_000;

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
    const ON_REQUEST: Self =
        Self { queue_bytes: 32 << 20, profile_bytes: 32 << 20, dwarf: DwarfLimits::ON_REQUEST, ..Self::CONTINUOUS };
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
    /// Which time to measure.
    pub event: Event,
    /// How waits are sampled, if the event has them.
    pub off_cpu: OffCpu,
    /// The times of ticks are rounded down to a multiple of this.
    pub tick_step_nanos: u64,
}

impl Options {
    /// The terms for a daemon that exports or stores a profile every few seconds.
    pub fn continuous(filter: Filter, frequency: Option<u32>, event: Event) -> Self {
        let frequency = frequency.unwrap_or(CONTINUOUS_FREQUENCY);
        Self { frequency, filter, limits: Limits::CONTINUOUS, event, off_cpu: OffCpu::CONTINUOUS, tick_step_nanos: 1 }
    }

    /// The terms for one profile of some pods, which a daemon takes beside its other work.
    pub fn on_request(frequency: u32, event: Event) -> Self {
        Self { limits: Limits::ON_REQUEST, ..Self::one_off(Filter::pods_only(), Some(frequency), event) }
    }

    /// The terms for a command that writes one profile and exits.
    pub fn one_off(filter: Filter, frequency: Option<u32>, event: Event) -> Self {
        let frequency = frequency.unwrap_or(ONE_OFF_FREQUENCY);
        Self {
            frequency,
            filter,
            limits: Limits::ONE_OFF,
            event,
            off_cpu: OffCpu::THOROUGH,
            tick_step_nanos: COARSE_TIME_NANOS,
        }
    }
}
