//! `binnacle inject`

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use binnacle_api::text::{Text, escape};
use binnacle_yaml::{Document, Style};
use serde_json::{Value, json};

use super::{Input, exit_code, print, report};
use crate::manifests::{self, Manifests};

#[derive(clap::Args)]
pub struct Args {
    /// The format of the output
    #[arg(short, long, default_value = "yaml")]
    output: Format,
    /// Print only what changes, as a unified diff
    #[arg(long, conflicts_with = "output")]
    diff: bool,
    /// If anything is refused, print no manifests and exit with 1
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}

/// The new values of the documents that change, by their index.
type Changed = BTreeMap<usize, Value>;

pub fn run(args: &Args) -> Result<ExitCode> {
    ensure!(!args.input.files.is_empty(), "name the manifests with -f FILE, -f FOLDER or -f -");
    let settings = args.input.offline_settings()?;
    let files = manifests::read(&args.input)?;
    let manifests = Manifests::parse(&files, &args.input, &settings)?;
    let mut changed = Changed::new();
    for entry in manifests.entries.iter().filter(|entry| !entry.annotated.is_empty()) {
        let original = || manifests.documents[entry.document].1.value.clone();
        entry.annotate_in(changed.entry(entry.document).or_insert_with(original));
    }
    let mut refused = false;
    for (entry, plan) in manifests.plans(&settings)? {
        refused |= plan.refusals().next().is_some();
        for warning in plan.warnings() {
            report("warning", format_args!("{}: {}: {warning}", manifests.place(entry, &[]), entry.title()));
        }
        if let Some(patch) = &plan.patch {
            let original = || manifests.documents[entry.document].1.value.clone();
            let document = changed.entry(entry.document).or_insert_with(original);
            entry
                .patch_pod(document, patch)
                .with_context(|| format!("{}: patching {}", manifests.place(entry, &[]), entry.title()))?;
        }
    }
    if refused && args.strict {
        report("error", "something was refused, and --strict is set; `binnacle explain` says how to mend it");
    } else if args.diff {
        print(diff(&manifests, &changed))?;
    } else {
        print(match args.output {
            Format::Yaml => yaml(&manifests, &changed),
            Format::Json => json(&manifests, changed)?,
        })?;
    }
    Ok(exit_code(refused && args.strict))
}

fn yaml(manifests: &Manifests<'_>, changed: &Changed) -> Text {
    let mut out = String::new();
    for (index, (_, document)) in manifests.documents.iter().enumerate() {
        if !out.is_empty() && !out.ends_with('\n') {
            out.push('\n');
        }
        out.push_str(if document.separator.is_empty() && index > 0 { "---\n" } else { document.separator });
        match changed.get(&index).or(document.is_json.then_some(&document.value)) {
            Some(value) => out.push_str(&rewritten(document, value)),
            None => out.push_str(document.text),
        }
    }
    Text::verbatim(out)
}

/// Keeps the comments above the document, such as Helm's `# Source:`, and its line ends.
fn rewritten(document: &Document<'_>, value: &Value) -> String {
    let is_comment = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let line_breaks = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
    let comments: String = document.text.split_inclusive(line_breaks).take_while(is_comment).collect();
    let text = binnacle_yaml::write(value, Style::MANIFEST);
    comments + &if document.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text }
}

fn json(manifests: &Manifests<'_>, mut changed: Changed) -> Result<Text> {
    let documents = manifests.documents.iter().enumerate().filter(|(_, (_, document))| !document.value.is_null());
    let values =
        documents.map(|(index, (_, document))| changed.remove(&index).unwrap_or_else(|| document.value.clone()));
    json_text(values.collect())
}

/// As kubectl prints JSON: one object alone, and any other number in one List.
pub fn json_text(mut values: Vec<Value>) -> Result<Text> {
    let value = if values.len() == 1 {
        values.remove(0)
    } else {
        let mut list = json!({"apiVersion": "v1", "kind": "List"});
        list["items"] = values.into_iter().flat_map(manifests::flatten).collect();
        list
    };
    Ok(Text::json(&value)?)
}

/// Both sides are written in one style, so that only real changes show.
fn diff(manifests: &Manifests<'_>, changed: &Changed) -> Text {
    let one = |(index, after): (&usize, &Value)| {
        let (file, document) = &manifests.documents[*index];
        let [before, after] = [&document.value, after].map(|value| binnacle_yaml::write(value, Style::MANIFEST));
        let place = format!("{}:{}", escape(file), document.line_of(&[]));
        let lines =
            similar::TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_lines(&before, &after);
        lines.unified_diff().header(&place, &format!("{place} (injected)")).to_string()
    };
    changed.iter().map(one).collect::<String>().lines().collect()
}
