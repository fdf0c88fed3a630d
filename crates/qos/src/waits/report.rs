//! Turns a reading into the report that users see.

use std::cmp::Reverse;
use std::time::Duration;

use binnacle_api::neighbours::{Bucket, Cause, Culprit, Report, Shares, Victim};

use super::reading::{Reading, Waits, bound_of};

const MAX_CULPRITS: usize = 5;
const MIN_CULPRIT_SHARE: f64 = 0.01;

impl Reading {
    /// The report on a node. `missing` says what the reading lacks, if BPF has not made it.
    pub fn report(&self, node: &str, missing: Option<String>) -> Report {
        let mut pods = Vec::from_iter(self.pods.iter().filter(|(_, waits)| !waits.time().is_zero()));
        pods.sort_by_key(|(_, waits)| Reverse((waits.time_for(Cause::Neighbours), waits.time())));
        let victims = pods.into_iter().map(|(pod, waits)| victim(pod, waits)).collect();
        Report { node: node.into(), seconds: self.time.as_secs_f64(), missing, victims }
    }
}

fn victim(pod: &str, waits: &Waits) -> Victim {
    let share_of = |time: Duration| time.div_duration_f64(waits.time());
    let [neighbours, own, system, limit, unknown] = Cause::ALL.map(|cause| share_of(waits.time_for(cause)));

    let named = waits.culprits.iter().map(|(pod, blame)| Culprit { pod: pod.to_string(), share: share_of(blame.time) });
    let mut culprits = Vec::from_iter(named.filter(|culprit| culprit.share >= MIN_CULPRIT_SHARE));
    culprits.sort_by(|a, b| b.share.total_cmp(&a.share));
    culprits.truncate(if waits.has_culprits() { MAX_CULPRITS } else { 0 });

    let filled = waits.histogram.into_iter().enumerate().filter(|(_, waits)| *waits > 0);
    let histogram = Vec::from_iter(
        filled.map(|(bucket, waits)| Bucket { under_seconds: bound_of(bucket).map(|time| time.as_secs_f64()), waits }),
    );
    Victim {
        pod: pod.into(),
        wait_seconds: waits.time().as_secs_f64(),
        cause: waits.main_cause(),
        shares: Shares { neighbours, own, system, limit, unknown },
        culprits,
        p99_seconds: p99(&histogram, waits.count()),
        histogram,
    }
}

fn p99(histogram: &[Bucket], count: u64) -> Option<f64> {
    let mut longer = count;
    for bucket in histogram {
        longer -= bucket.waits;
        if longer <= count / 100 {
            return bucket.under_seconds;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use binnacle_api::neighbours::Answer;

    use super::*;
    use crate::testing::reading;

    #[test]
    fn the_worst_victim_and_its_worst_culprit_come_first_and_a_limit_has_no_culprit() {
        let mut reading = reading(&[("ns/a", "ns/c", 120), ("ns/b", "ns/c", 100), ("ns/b", "ns/d", 300)]);
        reading.pods.get_mut("ns/a").unwrap().charge(Cause::Limit, Duration::from_millis(480));
        let report = reading.report("n", None);
        assert_eq!(Vec::from_iter(report.victims.iter().map(|each| each.cause)), [Cause::Neighbours, Cause::Limit]);
        assert_eq!(
            str::from_utf8(Answer { nodes: vec![report] }.text().as_bytes()).unwrap(),
            "NODE  POD   WAIT     P99      NEIGHBOURS  OWN  SYSTEM  LIMIT  CULPRITS\n\
             n     ns/b  400ms/s  <1.05ms  100%        0%   0%      0%     ns/d 75%, ns/c 25%\n\
             n     ns/a  600ms/s  <1.05ms  20%         0%   0%      80%\n"
        );
    }

    #[test]
    fn the_p99_is_the_bound_that_leaves_one_wait_in_a_hundred_above_it() {
        for (short, long, expected) in [(99, 1, Some(1.0)), (98, 2, None), (1, 0, Some(1.0))] {
            let histogram =
                [Bucket { under_seconds: Some(1.0), waits: short }, Bucket { under_seconds: None, waits: long }];
            assert_eq!(p99(&histogram, short + long), expected);
        }
    }
}
