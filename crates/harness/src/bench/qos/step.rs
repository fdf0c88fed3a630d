//! How fast the limit is cut when a service goes from nothing to 40% of the CPUs.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::sandbox::{JOB, SERVICE, Sandbox};
use crate::bench::statistics::spread;

const ROUNDS: u64 = 5;
const TIMEOUT: Duration = Duration::from_secs(30);

/// Prints the time to the cut.
pub async fn measure(sandbox: &Sandbox) -> Result<()> {
    let _hogs = sandbox.start_hogs(JOB)?;
    sandbox.set_quota(SERVICE, 40_000 * sandbox.cpus as u64)?;
    // The cut counts once the limit is within 5% of the CPUs of its due: the default threshold less the service's use.
    let cut_limit = (0.65 - 0.4 + 0.05) * sandbox.cpus as f64;
    let mut times = Vec::new();
    for round in 0..ROUNDS {
        let guard = sandbox.start_guard("cpuSuppression: {}")?;
        // Each round starts the service at another point of the tick.
        sleep(Duration::from_millis(3000 + 200 * round));
        let _service = sandbox.start_hogs(SERVICE)?;
        let started = Instant::now();
        while sandbox.limit()? > cut_limit && started.elapsed() < TIMEOUT {
            sleep(Duration::from_millis(10));
        }
        times.push(started.elapsed().as_secs_f64());
        sandbox.stop(guard).await?;
    }
    println!("step: the limit is cut after {} s, with a tick of 1 s", spread(times, 2));
    sandbox.lift_quota(SERVICE)
}
