//! Measures the use of CPU from tick to tick.

use std::io;

use crate::node::Counters;
use crate::snapshot::{Pool, Usage};

/// After so many ticks without a reading, limits are lifted.
const STALE_TICKS: u32 = 5;

/// Keeps the last tick's counters, to compare the next ones with.
#[derive(Default)]
pub struct Meter {
    counters: Option<Counters>,
    /// The number of ticks in a row on which they could not be read.
    failed_ticks: u32,
}

impl Meter {
    /// Takes this tick's counters, and gives the use since the last tick if both could read them.
    pub fn measure(&mut self, counters: io::Result<Counters>, pool: &Pool, reserved: f64) -> Option<Usage> {
        let earlier = self.counters.take();
        match counters {
            Ok(now) => {
                let usage = earlier.and_then(|earlier| Usage::between(&earlier, &now, pool, reserved));
                self.counters = Some(now);
                self.failed_ticks = 0;
                usage
            }
            Err(error) => {
                if self.failed_ticks == 0 {
                    tracing::warn!(%error, "CPU use cannot be read; after {STALE_TICKS} ticks of that, everything is restored");
                }
                self.failed_ticks = self.failed_ticks.saturating_add(1);
                None
            }
        }
    }

    /// Whether the counters have been unreadable for too long to keep a limit that rests on them.
    pub fn is_stale(&self) -> bool {
        self.failed_ticks >= STALE_TICKS
    }

    /// Drops the last counters, so that no later measurement spans a pause.
    pub fn forget_counters(&mut self) {
        self.counters = None;
    }
}
