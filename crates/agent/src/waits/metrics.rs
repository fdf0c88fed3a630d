//! The waits as metrics. Each series is of one pod that exists, so their number is bounded by the node's pods.

use std::fmt;
use std::sync::Arc;

use binnacle_api::neighbours::Cause;
use binnacle_qos::waits::{BUCKETS, Waits, bound_of};
use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;

use super::watcher::Seen;

/// So many neighbouring buckets are exported as one, to halve the number of series.
const MERGED_BUCKETS: usize = 2;

/// Writes the totals out at each scrape.
#[derive(Debug)]
pub struct WaitMetrics(pub Arc<Mutex<Seen>>);

impl Collector for WaitMetrics {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let seen = self.0.lock();
        let pods = &seen.history.totals;

        let help = "1 if waits are measured with BPF";
        encoder
            .encode_descriptor("cpu_wait_bpf", help, None, MetricType::Gauge)?
            .encode_gauge(&i64::from(seen.missing.is_none()))?;

        let help = "The time that a pod's threads have waited for a CPU";
        let mut metric = encoder.encode_descriptor("cpu_wait_seconds", help, None, MetricType::Counter)?;
        for (pod, totals) in pods {
            let [namespace, name] = labels_of(pod);
            let causes: &[Cause] = match seen.missing {
                None => &[Cause::Neighbours, Cause::Own, Cause::System, Cause::Limit],
                Some(_) => &[Cause::Limit, Cause::Unknown],
            };
            for cause in causes {
                let seconds = totals.waits.time_for(*cause).as_secs_f64();
                let labels = [namespace, name, ("cause", cause.as_str())];
                metric.encode_family(&labels)?.encode_counter::<NoLabelSet, _, f64>(&seconds, None)?;
            }
        }
        if seen.missing.is_some() {
            return Ok(());
        }

        let help = "The time that other pods have waited while a pod held the CPU";
        let mut metric = encoder.encode_descriptor("cpu_wait_caused_seconds", help, None, MetricType::Counter)?;
        for (pod, totals) in pods {
            metric
                .encode_family(&labels_of(pod))?
                .encode_counter::<NoLabelSet, _, f64>(&totals.caused.as_secs_f64(), None)?;
        }

        let help = "The lengths of a pod's single waits for a CPU";
        let mut metric = encoder.encode_descriptor("cpu_wait_duration_seconds", help, None, MetricType::Histogram)?;
        for (pod, totals) in pods {
            let (sum, count) = (totals.waits.time().as_secs_f64(), totals.waits.count());
            metric.encode_family(&labels_of(pod))?.encode_histogram::<NoLabelSet>(
                sum,
                count,
                &buckets_of(&totals.waits),
                None,
            )?;
        }
        Ok(())
    }
}

/// A pod that is known only by its UID has no namespace.
fn labels_of(pod: &str) -> [(&'static str, &str); 2] {
    let (namespace, name) = pod.split_once('/').unwrap_or(("", pod));
    [("workload_namespace", namespace), ("workload_pod", name)]
}

/// Each bucket's bound and its own count.
fn buckets_of(waits: &Waits) -> Vec<(f64, u64)> {
    let last_of_each = (MERGED_BUCKETS - 1..BUCKETS).step_by(MERGED_BUCKETS);
    let bounds = last_of_each.map(|bucket| bound_of(bucket).map_or(f64::INFINITY, |bound| bound.as_secs_f64()));
    bounds.zip(waits.histogram.chunks(MERGED_BUCKETS).map(|counts| counts.iter().sum())).collect()
}
