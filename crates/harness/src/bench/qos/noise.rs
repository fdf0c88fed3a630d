//! How often the limit changes under a noisy load. Our rule and Koordinator's are replayed on a recorded load.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use binnacle_qos::plan::limit::Limiter;
use binnacle_qos::snapshot::{Pool, Usage};

use super::random::Random;
use super::sandbox::{PERIOD, SERVICE, Sandbox};

const TICKS: usize = 120;

/// Prints the number of changes under each rule.
pub fn measure(sandbox: &Sandbox) -> Result<()> {
    let capacity = sandbox.cpus as f64;
    let _service = sandbox.start_hogs(SERVICE)?;
    let used = record(sandbox)?;
    // The threshold puts the mean budget at a whole CPU, where a cpuset flaps most.
    let mean = used.iter().sum::<f64>() / used.len() as f64;
    let budgets: Vec<f64> = used.iter().map(|used| (capacity / 2.0).round() + mean - used).collect();

    let mut limiter = Limiter::default();
    let our_quotas: Vec<f64> = budgets.iter().map(|budget| limiter.next(*budget, 0.02, capacity, 10).cores).collect();
    let our_cpus: Vec<f64> = our_quotas.iter().map(|limit| limit.ceil()).collect();
    println!(
        "noise, {} ticks: the quota changes {} times against {}, and the cpuset {} against {}",
        budgets.len(),
        changes(&our_quotas),
        changes(&koordinator_quotas(&budgets, capacity)),
        changes(&our_cpus),
        changes(&koordinator_cpus(&budgets, capacity)),
    );
    sandbox.lift_quota(SERVICE)
}

/// The cores that all but the BestEffort class use on each tick, while the service swings from 17% to 33% of the CPUs.
fn record(sandbox: &Sandbox) -> Result<Vec<f64>> {
    let mut random = Random::default();
    let mut used = Vec::new();
    let mut before = sandbox.node.counters()?;
    for _ in 0..TICKS {
        let cores = sandbox.cpus as f64 * (0.17 + 0.16 * random.fraction());
        sandbox.set_quota(SERVICE, (cores * PERIOD) as u64)?;
        sleep(Duration::from_secs(1));
        let now = sandbox.node.counters()?;
        if let Some(usage) = Usage::between(&before, &now, &Pool::default(), 0.0) {
            used.push(usage.services + usage.system);
        }
        before = now;
    }
    Ok(used)
}

/// Koordinator's published rule for a quota.
fn koordinator_quotas(budgets: &[f64], capacity: f64) -> Vec<f64> {
    let mut quotas = Vec::new();
    for &budget in budgets {
        let last: f64 = quotas.last().copied().unwrap_or(budget);
        let is_in_dead_band = (budget - last).abs() < capacity / 100.0;
        quotas.push(if is_in_dead_band { last } else { budget.min(last + capacity / 10.0) });
    }
    quotas
}

/// Koordinator's published rule for a cpuset, but with its least size of two CPUs lowered to one, as ours is.
fn koordinator_cpus(budgets: &[f64], capacity: f64) -> Vec<f64> {
    let mut sizes = Vec::new();
    for budget in budgets {
        let last: f64 = sizes.last().copied().unwrap_or(budget.ceil());
        sizes.push(budget.ceil().max(1.0).min(last + (capacity / 10.0).ceil()));
    }
    sizes
}

fn changes(values: &[f64]) -> usize {
    values.windows(2).filter(|pair| pair[0] != pair[1]).count()
}
