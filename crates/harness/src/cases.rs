//! Runs cases in the form that `docs/testing.md` describes: folders with a `steps.yaml`, grouped in suites.

mod expression;
mod matching;
mod options;
mod setup;
mod stand_in;
mod steps;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub use self::options::Options;
use self::setup::Setup;
pub use self::stand_in::StandIn;
use self::steps::Run;
use crate::cluster::objects;
use crate::control_plane::ControlPlane;
use crate::operator::Operator;

/// The minor version of Kubernetes from which sidecars are native.
const NATIVE_SIDECARS_SINCE: u32 = 29;
/// How many lines of the operator's log a failure shows.
const LOG_LINES_SHOWN: usize = 5;

/// How many variants ended in each way.
#[derive(Default)]
struct Totals {
    passed: usize,
    failed: usize,
    skipped: usize,
}

/// Runs every case, and prints a line for each variant and a total. Gives whether none failed.
pub async fn run(options: &Options) -> Result<bool> {
    let mut cases_by_setup = BTreeMap::new();
    for folder in &options.folders {
        find_cases(&folder.canonicalize()?, &mut cases_by_setup)?;
    }
    ensure!(!cases_by_setup.is_empty(), "no steps.yaml was found");

    let mut totals = Totals::default();
    for (setup, cases) in cases_by_setup {
        let (plane, operator) = setup.start(options).await?;
        let version = plane.admin.api.version().await?;
        let minor_version = version.split('.').nth(1).context("no minor version")?.parse()?;
        let runner = Runner { plane: &plane, operator: &operator, options, minor_version };
        for case in cases {
            runner.run_case(&case, &mut totals).await?;
        }
        operator.stop().await?;
    }
    let Totals { passed, failed, skipped } = totals;
    println!("{passed} passed, {failed} failed, {skipped} skipped");
    Ok(failed == 0)
}

/// Adds the cases in and below a folder, in the order of their names.
fn find_cases(folder: &Path, found: &mut BTreeMap<Setup, Vec<PathBuf>>) -> Result<()> {
    if folder.join("steps.yaml").exists() {
        found.entry(Setup::of(folder)?).or_default().push(folder.into());
        return Ok(());
    }
    let entries = fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut paths: Vec<PathBuf> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.sort();
    for subfolder in paths.iter().filter(|path| path.is_dir()) {
        find_cases(subfolder, found)?;
    }
    Ok(())
}

/// Runs the cases that share one set-up.
struct Runner<'a> {
    plane: &'a ControlPlane,
    operator: &'a Operator,
    options: &'a Options,
    /// That of the control plane's Kubernetes.
    minor_version: u32,
}

impl Runner<'_> {
    async fn run_case(&self, case: &Path, totals: &mut Totals) -> Result<()> {
        for variant in objects(&fs::read_to_string(case.join("steps.yaml"))?)? {
            let name = variant["name"].as_str().unwrap_or_default();
            if self.is_for_another_version(&variant) {
                println!("skip {name}: it is for another version of Kubernetes");
                totals.skipped += 1;
                continue;
            }
            let log_start = self.operator.log().len();
            let mut run = Run::new(self.plane, self.options, case, &variant)?;
            match run.run_steps().await {
                Ok(()) => {
                    println!("ok   {name} ({})", run.summary());
                    totals.passed += 1;
                }
                Err(error) => {
                    println!("FAIL {name}: {error:#}\n     {}", self.problems_logged_since(log_start));
                    totals.failed += 1;
                }
            }
            run.clean_up().await?;
        }
        Ok(())
    }

    fn is_for_another_version(&self, variant: &Value) -> bool {
        let other_sidecar = if self.minor_version >= NATIVE_SIDECARS_SINCE { "legacy" } else { "native" };
        variant["labels"]["sidecar"] == other_sidecar
    }

    /// The operator's last few lines that are not of the level INFO, the newest first.
    fn problems_logged_since(&self, log_start: usize) -> String {
        let log = self.operator.log();
        let newest_first = log.get(log_start..).unwrap_or_default().lines().rev();
        let problems = newest_first.filter(|line| !line.contains(r#""level":"INFO""#));
        problems.take(LOG_LINES_SHOWN).collect::<Vec<_>>().join("\n     ")
    }
}
