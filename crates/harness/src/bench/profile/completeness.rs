//! How many samples keep their whole stack, their names and their container.

use std::path::Path;

use anyhow::{Context, Result};

use super::workspace::Workspace;

/// The samples each second of the short-lived processes.
const FREQUENCY: u32 = 19;
/// Each CPU runs so many short-lived processes, one after another, each for so much CPU time.
const PROCESSES_ON_CPU: u32 = 3000;
const PROCESS_MILLISECONDS: u32 = 20;

/// Prints the share of whole stacks in a program that recurses 100 deep, without frame pointers.
pub async fn deep(workspace: &Workspace) -> Result<()> {
    let folded = workspace.run("$AGENT profile --format folded -o - -- ./work deep 20000").await?;
    let is_whole = |stack: &str| {
        let has_every_level = !stack.contains(";burn") || stack.matches(";deep").count() == 100;
        stack.starts_with("work;_start;") && has_every_level
    };
    let whole = count_samples(&folded, is_whole);
    let all = count_samples(&folded, |stack| stack.starts_with("work;"));
    println!("deep: {whole} of {all} stacks are whole, {:.2}%", 100.0 * whole / all);
    Ok(())
}

/// Prints what is kept of the samples of short-lived processes in a container, while they keep every core busy.
///
/// The shells that start the processes are in the container too, and every tick there counts.
pub async fn short_lived(workspace: &Workspace) -> Result<()> {
    workspace.write("short", &short_lived_script(workspace.cpus)?)?;
    let line = format!("$AGENT profile --frequency {FREQUENCY} --format folded -o - -- bash short");
    let printed = workspace.run(&line).await?;

    let is_of_work = |stack: &str| stack.starts_with("work;") || stack.contains(";work;");
    let is_whole_and_named = |stack: &str| is_of_work(stack) && !stack.contains("[cut off]") && stack.contains(";main");
    let taken = count_samples(&printed, is_of_work) + lost_samples(&printed).context("no summary")?;
    let kept = count_samples(&printed, |stack| stack.starts_with("container cccccccccccc;work;"));
    let named = count_samples(&printed, is_whole_and_named);
    let expected = f64::from(FREQUENCY * PROCESS_MILLISECONDS * PROCESSES_ON_CPU) / 1000.0 * workspace.cpus as f64;
    println!(
        "short-lived, all cores busy: the kernel took {taken} samples ({expected} expected from CPU time); {:.2}% kept with their container, {:.2}% whole and named",
        100.0 * kept / taken,
        100.0 * named / taken
    );
    Ok(())
}

/// A script that runs a loop of processes for each CPU, in a cgroup that is named as a container's is.
fn short_lived_script(cpus: usize) -> Result<String> {
    let mut roots = ["/sys/fs/cgroup/cpu", "/sys/fs/cgroup"].into_iter();
    let root = roots.find(|root| Path::new(root).join("cgroup.procs").exists()).context("no cgroups")?;
    let cgroup = format!("{root}/{}", "c".repeat(64));
    let processes = format!("for each in $(seq {PROCESSES_ON_CPU}); do ./work split {PROCESS_MILLISECONDS}; done");
    let loops = format!("(echo $BASHPID > {cgroup}/cgroup.procs; {processes}) &\n").repeat(cpus);
    Ok(format!("mkdir -p {cgroup}\n{loops}wait\ntimes >&2"))
}

/// The number of samples in those folded stacks that pass a test.
pub fn count_samples(folded: &str, passes: impl Fn(&str) -> bool) -> f64 {
    folded
        .lines()
        .filter_map(|line| line.rsplit_once(' '))
        .filter(|(stack, _)| passes(stack))
        .filter_map(|(_, count)| count.parse::<f64>().ok())
        .sum()
}

/// The number before ` lost` in the agent's summary.
fn lost_samples(printed: &str) -> Option<f64> {
    let (before, _) = printed.split_once(" lost")?;
    before.rsplit(' ').next()?.parse().ok()
}
