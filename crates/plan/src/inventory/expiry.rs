//! Which inventories of workloads without pods are kept.
//!
//! A workload that is gone keeps its findings for a while, since it may be installed again, and the next Job or bare
//! pod with the same image is instrumented by them.

use std::cmp::Reverse;

use binnacle_api::inventory::workload::Spec;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

const KEPT_IF_ABSENT: SignedDuration = SignedDuration::from_hours(14 * 24);
/// It outlasts the pause of a quarterly job.
const KEPT_IF_UNKNOWN: SignedDuration = SignedDuration::from_hours(100 * 24);
/// The most inventories of workloads that may be gone, in one namespace.
const MAX_GONE: usize = 100;

/// Whether a workload without pods can get new ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// It can, as a CronJob or a Deployment that is scaled to zero.
    Exists,
    /// It is deleted, or it runs only once.
    Absent,
    /// Its kind cannot be read.
    Unknown,
}

/// The inventory of a workload without pods.
#[derive(Debug)]
pub struct Idle {
    presence: Presence,
    gone_since: Option<Timestamp>,
    /// When its newest entry came up.
    newest: String,
}

/// What to do with an inventory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Nothing.
    Keep,
    /// Set `goneSince`.
    Mark,
    /// Remove `goneSince`, since the workload is back.
    Unmark,
    /// Delete it.
    Delete,
}

impl Idle {
    /// Keeps what expiry needs of an inventory.
    pub fn new(spec: &Spec, presence: Presence) -> Self {
        Self {
            presence,
            gone_since: spec.gone_since.as_ref().and_then(|text| text.parse().ok()),
            newest: spec.entries.iter().map(|entry| &entry.since).max().cloned().unwrap_or_default(),
        }
    }

    /// How much longer it is kept. `None` if that is for as long as its workload exists.
    fn time_left(&self, now: Timestamp) -> Option<SignedDuration> {
        let kept = match self.presence {
            Presence::Exists => return None,
            Presence::Absent => KEPT_IF_ABSENT,
            Presence::Unknown => KEPT_IF_UNKNOWN,
        };
        Some(kept.saturating_sub(now.duration_since(self.gone_since.unwrap_or(now))))
    }
}

/// The fate of each of a namespace's idle inventories, in their order.
pub fn expire(idle: &[Idle], now: Timestamp) -> Vec<Fate> {
    let by_age = |each: &Idle| match (each.time_left(now), each.gone_since) {
        (None, Some(_)) => Fate::Unmark,
        (Some(left), _) if !left.is_positive() => Fate::Delete,
        (Some(_), None) => Fate::Mark,
        _ => Fate::Keep,
    };
    let mut fates = Vec::from_iter(idle.iter().map(by_age));
    let mut gone = Vec::from_iter(idle.iter().zip(&mut fates).filter(|(each, _)| each.presence != Presence::Exists));
    gone.sort_by_key(|(each, _)| Reverse((each.time_left(now), &each.newest)));
    for (_, fate) in gone.into_iter().skip(MAX_GONE) {
        *fate = Fate::Delete;
    }
    fates
}

#[cfg(test)]
mod tests {
    use super::Presence::{Absent, Exists, Unknown};
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn idle(presence: Presence, days_gone: Option<i64>) -> Idle {
        let gone_since = days_gone.map(|days| NOW - SignedDuration::from_hours(24 * days));
        Idle { presence, gone_since, newest: String::new() }
    }

    #[test]
    fn only_what_is_long_gone_expires() {
        for (presence, days_gone, expected) in [
            (Exists, None, Fate::Keep),
            (Exists, Some(400), Fate::Unmark),
            (Absent, None, Fate::Mark),
            (Absent, Some(13), Fate::Keep),
            (Absent, Some(14), Fate::Delete),
            (Unknown, None, Fate::Mark),
            (Unknown, Some(99), Fate::Keep),
            (Unknown, Some(100), Fate::Delete),
        ] {
            assert_eq!(expire(&[idle(presence, days_gone)], NOW), [expected], "{presence:?} {days_gone:?}");
        }
    }

    #[test]
    fn a_flood_of_jobs_pushes_out_only_the_oldest_of_its_like() {
        let mut all = vec![idle(Exists, None), idle(Unknown, Some(30)), idle(Absent, Some(2))];
        all.extend((1..MAX_GONE).map(|_| idle(Absent, Some(1))));
        let fates = expire(&all, NOW);
        assert_eq!(Vec::from_iter((0..fates.len()).filter(|index| fates[*index] != Fate::Keep)), [2]);
        assert_eq!(fates[2], Fate::Delete);
    }
}
