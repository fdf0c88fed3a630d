//! The hottest functions' shares, beside those that a runtime's own profiler gives for the same run.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde_json::Value;

use super::real_programs::{JAVAC, PREPARE, TSC};
use super::workspace::Workspace;

const HOTTEST: usize = 10;

/// Samples by the function that was running.
#[derive(Default)]
struct Counts(HashMap<String, f64>);

impl Counts {
    fn add(&mut self, function: &str, count: f64) {
        *self.0.entry(function.into()).or_default() += count;
    }

    /// Counts folded stacks under the function that `running` picks from each, if it picks one.
    fn of_folded(folded: &str, running: fn(&str) -> Option<&str>) -> Self {
        let mut counts = Self::default();
        for (stack, count) in folded.lines().filter_map(|line| line.rsplit_once(' ')) {
            if let (Some(function), Ok(count)) = (running(stack), count.parse()) {
                counts.add(function, count);
            }
        }
        counts
    }

    fn percent(&self, function: &str) -> f64 {
        100.0 * self.0.get(function).unwrap_or(&0.0) / self.0.values().sum::<f64>()
    }

    fn hottest(&self) -> Vec<&str> {
        let mut functions = Vec::from_iter(self.0.keys().map(String::as_str));
        functions.sort_by(|one, other| self.0[*other].total_cmp(&self.0[*one]));
        functions.into_iter().take(HOTTEST).collect()
    }
}

/// Prints the peer's ten hottest functions, and the largest difference among those and our own ten.
fn compare(peer: &str, theirs: &Counts, ours: &Counts) {
    for function in theirs.hottest() {
        println!("  {:5.1}% {peer}, {:5.1}% binnacle: {function}", theirs.percent(function), ours.percent(function));
    }
    let differences = [theirs.hottest(), ours.hottest()]
        .concat()
        .into_iter()
        .map(|each| (theirs.percent(each) - ours.percent(each)).abs());
    println!("beside {peer}: the hottest functions differ by at most {:.1} points", differences.fold(0.0, f64::max));
}

/// JFR counts only samples in Java code, so those in the virtual machine and in the kernel are left out here too.
fn running_java(stack: &str) -> Option<&str> {
    let mut frames = stack.rsplit_once("[call_stub];")?.1.rsplit(';').filter(|frame| !frame.starts_with('['));
    frames.next().filter(|frame| frame.contains('.') && !frame.contains("::") && !frame.contains(".so"))
}

/// V8's profiler charges built-in and native code to the function that called it, and lists the collector apart.
fn running_javascript(stack: &str) -> Option<&str> {
    // It cannot see itself write its file either.
    let is_left_out = stack.contains("Heap::CollectGarbage") || stack.contains("node::profiler::");
    let frames = stack.rsplit_once("Builtins_JSEntry;").filter(|_| !is_left_out)?.1.split(';');
    let of_script = frames.take_while(|frame| !frame.contains("::") && !frame.ends_with("_[k]"));
    of_script.filter(|frame| !frame.starts_with("Builtins_") && !frame.starts_with('[')).last()
}

/// Compares with JDK Flight Recorder on `javac`, and with `node --cpu-prof` on `tsc`.
pub async fn beside_own_profilers(workspace: &Workspace) -> Result<()> {
    workspace.run(PREPARE).await?;
    let profile =
        |command| format!("$AGENT profile -F 199 -o out.folded -- {command} >/dev/null 2>&1 || true; cat out.folded");

    let jfr = "JDK=$RUNTIMES/openjdk-25 FLAGS=-J-XX:StartFlightRecording:filename=out.jfr,settings=profile";
    let ours = Counts::of_folded(&workspace.run(&format!("{jfr}; {}", profile(JAVAC))).await?, running_java);
    let events = workspace
        .run("$RUNTIMES/openjdk-25/lib/jvm/bin/jfr print --events jdk.ExecutionSample --stack-depth 1 out.jfr")
        .await?;
    let mut theirs = Counts::default();
    for (method, _) in events.split("stackTrace = [").skip(1).filter_map(|event| event.split_once('(')) {
        theirs.add(method.trim(), 1.0);
    }
    compare("JFR", &theirs, &ours);

    let cpu_prof = "NODE=$RUNTIMES/nodejs-24/bin/node FLAGS='--cpu-prof --cpu-prof-name=out.json'";
    let ours = Counts::of_folded(&workspace.run(&format!("{cpu_prof}; {}", profile(TSC))).await?, running_javascript);
    let recorded: Value = serde_json::from_str(&workspace.run("cat out.json").await?)?;
    let mut theirs = Counts::default();
    for node in recorded["nodes"].as_array().context("the profile has no nodes")? {
        let name = node["callFrame"]["functionName"].as_str().unwrap_or_default();
        // Names such as `(program)` and `(garbage collector)` are no functions.
        if !name.starts_with('(') {
            theirs.add(if name.is_empty() { "(anonymous)" } else { name }, node["hitCount"].as_f64().unwrap_or(0.0));
        }
    }
    compare("--cpu-prof", &theirs, &ours);
    Ok(())
}
