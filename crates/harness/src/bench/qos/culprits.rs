//! How often `binnacle-agent neighbours` names the right culprit, and whether it blames a pod's own limit on another.

use anyhow::{Context, Result};
use serde_json::Value;

use super::sandbox::{SERVICE, Sandbox, burstable_pod, uid_of};

const TRIALS: u32 = 20;
const BUSY_PODS: u32 = 10;
/// A pod that spins under a quota of a tenth of a core.
const LIMITED: u32 = 100;

/// Prints how many trials came out right.
pub async fn measure(sandbox: &Sandbox) -> Result<()> {
    let busy = Vec::from_iter((0..BUSY_PODS).map(|number| burstable_pod(16 + number)));
    let limited = burstable_pod(LIMITED);
    let all = busy.iter().chain([&limited]).map(String::as_str).chain([SERVICE]);
    sandbox.set_pods(&Vec::from_iter(all))?;

    // All ten spin. One has twice the request of the others, and so holds a CPU about twice as long as any of them.
    let _busy = busy
        .iter()
        .map(|pod| sandbox.start_load(pod, &format!("spin {}", sandbox.cpus)))
        .collect::<Result<Vec<_>>>()?;
    let service = sandbox.start_load(SERVICE, "serve 1000")?;
    let mut right = 0;
    for culprit in busy.iter().cycle().take(TRIALS as usize) {
        for pod in &busy {
            sandbox.set_request(pod, if pod == culprit { 200 } else { 100 })?;
        }
        let victim = victim(sandbox, SERVICE).await?;
        right += u32::from(victim["culprits"][0]["pod"] == uid_of(culprit));
    }
    println!("the right culprit among {BUSY_PODS} busy pods: {right} of {TRIALS}");
    drop(service);

    sandbox.set_quota(&limited, 10_000)?;
    let _limited = sandbox.start_load(&limited, "spin 1")?;
    let mut blamed = 0;
    for _ in 0..TRIALS {
        let victim = victim(sandbox, &limited).await?;
        blamed += u32::from(victim["cause"] != "limit" || victim["culprits"][0].is_object());
    }
    println!("a pod under its own limit, beside those pods, is blamed on another: {blamed} of {TRIALS}");
    Ok(())
}

/// What one second's measure says of a pod.
async fn victim(sandbox: &Sandbox, pod: &str) -> Result<Value> {
    let answer: Value = serde_json::from_str(&sandbox.agent_output("neighbours --duration 1s -o json").await?)?;
    let mut victims = answer["nodes"][0]["victims"].as_array().into_iter().flatten();
    victims.find(|victim| victim["pod"] == uid_of(pod)).cloned().with_context(|| format!("{pod} has not waited"))
}
