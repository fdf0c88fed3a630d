//! Bounds how many bytes of tables all files together may read between two sweeps.

use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

/// The bytes of unwind and symbol tables that may still be read.
pub struct TableBudget {
    bytes: isize,
    /// The last table may take it below zero.
    left: AtomicIsize,
}

impl TableBudget {
    /// A budget of so many bytes between two refills.
    pub fn new(bytes: usize) -> Self {
        let bytes = isize::try_from(bytes).unwrap_or(isize::MAX);
        Self { bytes, left: bytes.into() }
    }

    /// The table in `slot`. An empty slot is filled by `read`, unless the budget is spent.
    pub fn load<'t, T>(
        &self,
        slot: &'t mut Option<T>,
        read: impl FnOnce() -> T,
        bytes: fn(&T) -> usize,
    ) -> Option<&'t T> {
        if slot.is_none() && self.left.load(Relaxed) > 0 {
            let table = slot.insert(read());
            self.left.fetch_sub(bytes(table).cast_signed(), Relaxed);
        }
        slot.as_ref()
    }

    /// Restores the whole budget, and says whether it had been spent.
    pub fn refill(&self) -> bool {
        self.left.swap(self.bytes, Relaxed) <= 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_budget_reads_no_new_table_until_it_is_refilled() {
        let budget = TableBudget::new(10);
        let (mut first, mut second) = (None, None);
        assert_eq!(budget.load(&mut first, || 12, |size| *size), Some(&12));
        assert_eq!(budget.load(&mut second, || 1, |size| *size), None);
        assert_eq!(budget.load(&mut first, || 0, |size| *size), Some(&12));
        assert!(budget.refill());
        assert_eq!(budget.load(&mut second, || 1, |size| *size), Some(&1));
        assert!(!budget.refill());
    }
}
