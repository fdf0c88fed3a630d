//! The values that files hold.

use super::schemata::Schemata;
use super::set::Set;

/// The amount that the kernel spells `max` or `-1`.
pub const UNLIMITED: u64 = u64::MAX;

/// A file's value. Values are compared parsed, since the kernel has several spellings for one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// A number, or [`UNLIMITED`].
    Amount(u64),
    /// A quota, which may be [`UNLIMITED`], and its period.
    Bandwidth { quota: u64, period: u64 },
    /// CPUs or threads.
    Set(Set),
    /// Shares of cache and bandwidth.
    Schemata(Schemata),
}

impl Value {
    /// The number, if it is one.
    pub fn amount(&self) -> Option<u64> {
        if let Self::Amount(amount) = self { Some(*amount) } else { None }
    }

    /// The number, if it is one and is not [`UNLIMITED`].
    pub fn finite_amount(&self) -> Option<u64> {
        self.amount().filter(|amount| *amount != UNLIMITED)
    }

    /// The set, if it is one.
    pub fn set(&self) -> Option<&Set> {
        if let Self::Set(set) = self { Some(set) } else { None }
    }

    /// Takes the set, if it is one.
    pub fn into_set(self) -> Option<Set> {
        if let Self::Set(set) = self { Some(set) } else { None }
    }

    /// Whether it is a set without members.
    pub fn is_empty_set(&self) -> bool {
        self.set().is_some_and(Set::is_empty)
    }

    /// The least value that allows all that either allows.
    pub fn widened_by(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Amount(a), Self::Amount(b)) => Self::Amount(*a.max(b)),
            // On v2 an empty cpuset means its parent's, so it has no members to keep.
            (Self::Set(a), Self::Set(b)) if !a.is_empty() && !b.is_empty() => Self::Set(a | b),
            _ => self.clone(),
        }
    }
}
