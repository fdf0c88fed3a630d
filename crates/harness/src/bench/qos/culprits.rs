//! How often `binnacle-agent neighbours` names the right culprit, and whether it blames a pod's own limit on another.

use std::fs;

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

    // Where the balancer is free to place the threads, nothing but the measure itself says who was in the service's way.
    // So each scene pins them, which makes the true culprit known.
    let cpus = sandbox.node.cpus_of(SERVICE)?;
    let (services_cpu, other_cpu) =
        cpus.first().zip(cpus.last()).filter(|(a, b)| a != b).context("this needs two CPUs")?;
    let pin = |pod: &str, cpu: &u32| fs::write(sandbox.node.layout.cpuset_file(pod), cpu.to_string());
    pin(SERVICE, services_cpu)?;
    let _busy = busy.iter().map(|pod| sandbox.start_load(pod, "spin 1")).collect::<Result<Vec<_>>>()?;
    let service = sandbox.start_load(SERVICE, "serve 1000")?;
    for (scene, others_cpu, request) in [
        ("it alone shares the service's CPU", other_cpu, 100),
        ("all share that CPU, and it has twice their request", services_cpu, 200),
    ] {
        let mut right = 0;
        for culprit in busy.iter().cycle().take(TRIALS as usize) {
            for pod in &busy {
                pin(pod, if pod == culprit { services_cpu } else { others_cpu })?;
                sandbox.set_request(pod, if pod == culprit { request } else { 100 })?;
            }
            right += u32::from(victim(sandbox, SERVICE).await?["culprits"][0]["pod"] == uid_of(culprit));
        }
        println!("the right culprit among {BUSY_PODS} busy pods, if {scene}: {right} of {TRIALS}");
    }
    drop(service);

    pin(&limited, services_cpu)?;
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
