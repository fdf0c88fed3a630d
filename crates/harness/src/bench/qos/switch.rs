//! The time that measuring adds to a switch between two threads of a pod, with its wake-up.

use std::time::Duration;

use anyhow::Result;
use tokio::time::sleep;

use super::sandbox::{SERVICE, Sandbox};
use crate::bench::statistics::spread;

const ROUNDS: usize = 15;
/// The guard has attached its program by then.
const START_TIME: Duration = Duration::from_millis(700);

/// Prints the time of a switch, and what the guard adds. The two take turns.
pub async fn measure(sandbox: &Sandbox) -> Result<()> {
    sandbox.set_pods(&[SERVICE])?;
    let (mut plain, mut added) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let without = sandbox.number_from_load(SERVICE, "switch").await?;
        let guard = sandbox.start_guard("")?;
        sleep(START_TIME).await;
        added.push(sandbox.number_from_load(SERVICE, "switch").await? - without);
        plain.push(without);
        sandbox.stop(guard).await?;
    }
    println!("a switch takes {} ns, and measuring adds {} ns", spread(plain, 0), spread(added, 0));
    Ok(())
}
