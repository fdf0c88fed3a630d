//! How right the blocked time is, and what timing each switch costs a program.

use anyhow::{Context, Result};

use super::workspace::Workspace;
use crate::bench::statistics::spread;

const ROUNDS: usize = 7;
/// The switches in one run of `block switch`, and the rate to which its work is fitted.
const SWITCHES: f64 = 200_000.0;
const SWITCHES_A_SECOND: f64 = 100_000.0;
const TRIAL_WORK: f64 = 10_000.0;

/// Prints the blocked time against the program's own clock, and the program's slowdown under each way to profile it.
pub async fn run(workspace: &Workspace) -> Result<()> {
    workspace.run("cc -O2 -g -fomit-frame-pointer $PROGRAMS/block.c -o block").await?;
    accuracy(workspace).await?;
    slowdown(workspace).await
}

async fn accuracy(workspace: &Workspace) -> Result<()> {
    let (mut short, mut long) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let clock =
            numbers(workspace, "$AGENT profile --event off-cpu -o out.folded -- ./block naps 2> /dev/null").await?;
        let sums = "awk '/short_nap/ { short += $NF } /long_nap/ { long += $NF } END { print short, long }' out.folded";
        let profile = numbers(workspace, sums).await?;
        short.push(profile[0] / clock[0]);
        long.push(profile[1] / clock[1]);
    }
    println!(
        "off-CPU time over the program's own: {} in waits of 0.3 ms, {} in waits of 40 ms",
        spread(short, 3),
        spread(long, 3)
    );
    Ok(())
}

async fn slowdown(workspace: &Workspace) -> Result<()> {
    let micros = async |profiler: &str, work: f64| {
        let line = format!("rm -rf kept; {profiler} taskset -c 0 ./block switch {work:.0} 2> /dev/null");
        numbers(workspace, &line).await.map(|printed| printed[1])
    };
    let (idle, trial) = (micros("", 0.0).await?, micros("", TRIAL_WORK).await?);
    let work = TRIAL_WORK * (1e6 * SWITCHES / SWITCHES_A_SECOND - idle) / (trial - idle);
    for (name, profiler) in [
        ("off-cpu", "$AGENT profile --event off-cpu -o out.folded --"),
        ("off-cpu as before Linux 6.16", "$AGENT profile --event off-cpu --resume-at-system-calls -o out.folded --"),
        ("a history", "$AGENT profile --history-dir kept --"),
        (
            "perf, with a stack for each switch",
            "perf record -q -o perf.data --no-buildid-cache -e context-switches -c 1 -g --",
        ),
    ] {
        let (mut ratios, mut rates) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let alone = micros("", work).await?;
            ratios.push(micros(profiler, work).await? / alone);
            rates.push(1e6 * SWITCHES / alone);
        }
        println!("under {name}, at {} switches a second: {} of its time alone", spread(rates, 0), spread(ratios, 3));
    }
    Ok(())
}

/// The two numbers that a line of shell prints.
async fn numbers(workspace: &Workspace, line: &str) -> Result<[f64; 2]> {
    let printed = workspace.run(line).await?;
    let numbers: Vec<f64> = printed.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    numbers.try_into().ok().with_context(|| format!("{line} printed {printed}"))
}
