//! The cost of `binnacle inject`: beside kubectl, and on files of the largest size that it takes.

use std::io::Write;

use anyhow::{Result, ensure};
use binnacle_yaml::{MAX_BYTES, Style};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::fleet;
use super::options::Options;
use super::statistics::spread;
use crate::usage::{MeasuredRun, run_measured};

const POLICY: &str = include_str!("../../../../examples/policy.yaml");
/// What stands in a Deployment's name for its number, which has as many digits.
const NUMBER: &str = "NUMBER";

/// One way to keep many objects in a file.
struct Form {
    name: &'static str,
    start: &'static str,
    /// The text of one object.
    item: fn(&Value) -> String,
    between: &'static str,
    end: &'static str,
}

const DOCUMENTS: Form = Form {
    name: "YAML documents",
    start: "",
    item: |object| binnacle_yaml::write(object, Style::MANIFEST),
    between: "---\n",
    end: "",
};
const YAML_LIST: Form = Form {
    name: "One List in YAML",
    start: "apiVersion: v1\nitems:\n",
    item: |object| binnacle_yaml::write(&json!([object]), Style::MANIFEST),
    between: "",
    end: "kind: List\n",
};
const JSON_LIST: Form = Form {
    name: "One List in JSON, on one line",
    start: r#"{"apiVersion":"v1","items":["#,
    item: Value::to_string,
    between: ",",
    end: r#"],"kind":"List"}"#,
};

/// Prints both tables.
pub async fn run(options: &Options) -> Result<()> {
    println!("\n| Workloads | CPU, s | kubectl's | Ratio | Peak memory, MB | kubectl's |\n|---|---|---|---|---|---|");
    for &count in &options.workloads {
        beside_kubectl(options, count).await?;
    }
    println!("\n| A file at the limit | Workloads | CPU, s | Peak memory, MB | Over its size |\n|---|---|---|---|---|");
    for form in [DOCUMENTS, YAML_LIST, JSON_LIST] {
        let count = form.most_within(MAX_BYTES);
        let file = form.file(count)?;
        let MeasuredRun { cpu_seconds, peak_mb, .. } = inject(options, &file, count).await?;
        let ratio = peak_mb * 1e6 / file.as_file().metadata()?.len() as f64;
        println!("| {} | {count} | {cpu_seconds:.1} | {peak_mb:.0} | {ratio:.1} |", form.name);
    }
    Ok(())
}

async fn beside_kubectl(options: &Options, count: usize) -> Result<()> {
    let file = DOCUMENTS.file(count)?;
    let mut rounds = Vec::new();
    for _ in 0..options.rounds {
        let mut annotate = Command::new("kubectl");
        annotate.args(["annotate", "--local", "--output=yaml", "seen=yes", "-f"]).arg(file.path());
        let (ours, theirs) = (inject(options, &file, count).await?, run_measured(&mut annotate).await?);
        ensure!(theirs.output.matches("seen:").count() == count, "kubectl did not annotate every document");
        let ratio = ours.cpu_seconds / theirs.cpu_seconds;
        rounds.push([ours.cpu_seconds, theirs.cpu_seconds, ratio, ours.peak_mb, theirs.peak_mb]);
    }
    let column = |index: usize, digits| spread(rounds.iter().map(|round| round[index]).collect(), digits);
    println!("| {count} | {} |", [column(0, 2), column(1, 2), column(2, 3), column(3, 0), column(4, 0)].join(" | "));
    Ok(())
}

/// Injects a file of so many Deployments. The policy that selects them comes last, so none can be planned as it is read.
async fn inject(options: &Options, file: &NamedTempFile, count: usize) -> Result<MeasuredRun> {
    let mut policy = NamedTempFile::new()?;
    policy.write_all(POLICY.as_bytes())?;
    let mut command = Command::new(&options.binary);
    command.args(["inject", "-f"]).arg(file.path()).arg("-f").arg(policy.path());
    let run = run_measured(&mut command).await?;
    ensure!(run.output.matches("-javaagent:").count() >= count, "not every document was injected");
    Ok(run)
}

impl Form {
    fn template(&self) -> String {
        (self.item)(&fleet::deployment("billing", &format!("app-{NUMBER}")))
    }

    /// How many Deployments fit in so many bytes.
    fn most_within(&self, bytes: usize) -> usize {
        (bytes - self.start.len() - self.end.len()) / (self.template().len() + self.between.len())
    }

    /// A file of so many Deployments.
    fn file(&self, count: usize) -> Result<NamedTempFile> {
        let template = self.template();
        let items = Vec::from_iter((0..count).map(|number| template.replace(NUMBER, &format!("{number:06}"))));
        let mut file = NamedTempFile::new()?;
        file.write_all([self.start, &items.join(self.between), self.end].concat().as_bytes())?;
        Ok(file)
    }
}
