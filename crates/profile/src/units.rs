//! The units of time that profiles and histories are in.

pub const NANOS_PER_MICRO: u64 = 1000;
pub const NANOS_PER_MILLI: u64 = 1_000_000;
pub const NANOS_PER_SECOND: u64 = 1_000_000_000;
