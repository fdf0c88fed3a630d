//! `binnacle inject`: prints manifests with their pods changed as admission would change them.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_api::text::{Text, escape};
use binnacle_yaml::Style;
use serde_json::Value;

use super::format::{ManifestFormat, json_manifests};
use super::{Input, exit_code};
use crate::manifests::{self, Document, Entry, Manifests, knative};
use crate::output::{print, report};

/// After this long on one document, the diff settles for a result that is not the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);
/// The characters that end a line in YAML.
const LINE_BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// The flags of `binnacle inject`.
#[derive(clap::Args)]
pub struct Args {
    /// The format of the output
    #[arg(short, long, default_value = "yaml")]
    output: ManifestFormat,
    /// Print only what changes, as a unified diff
    #[arg(long, conflicts_with = "output")]
    diff: bool,
    /// If anything is refused, print no manifests and exit with 1
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    input: Input,
}

/// Injects the manifests and prints them. Refusals are warnings, unless `--strict` is set.
pub fn run(args: &Args) -> Result<ExitCode> {
    let sources = &args.input.sources;
    ensure!(!sources.files.is_empty(), "name the manifests with -f FILE, -f FOLDER or -f -");
    let settings = args.input.offline_settings()?;
    let files = manifests::read(sources)?;
    let manifests = Manifests::parse(&files, sources, &settings)?;

    let mut edited = Edited { documents: &manifests.documents, changed: BTreeMap::new() };
    for entry in manifests.entries.iter().filter(|entry| !entry.annotated.is_empty()) {
        entry.annotate_in(edited.document_of(entry));
    }
    let mut has_refusal = false;
    for (entry, plan) in manifests.plans(&settings)? {
        let is_knative = entry.template().is_some_and(|template| template.kind.is_knative());
        has_refusal |=
            plan.refusals().next().is_some() || (is_knative && knative::forbidden_injection(&plan).is_some());
        for warning in plan.warnings() {
            report("warning", format_args!("{}: {}: {warning}", manifests.place(entry, &[]), entry.title()));
        }
        if let Some(patch) = &plan.patch {
            entry
                .patch_pod(edited.document_of(entry), patch)
                .with_context(|| format!("{}: patching {}", manifests.place(entry, &[]), entry.title()))?;
        }
    }

    let fails = has_refusal && args.strict;
    if fails {
        report("error", "something was refused, and --strict is set; `binnacle explain` says how to mend it");
    } else if args.diff {
        print(edited.diff())?;
    } else {
        print(match args.output {
            ManifestFormat::Yaml => edited.yaml(),
            ManifestFormat::Json => edited.into_json()?,
        })?;
    }
    Ok(exit_code(fails))
}

/// The documents of the input, and the changes to them.
struct Edited<'a> {
    documents: &'a [Document<'a>],
    /// The new values of the documents that change, by their index.
    changed: BTreeMap<usize, Value>,
}

impl Edited<'_> {
    /// The new value of the document that holds an entry, to be edited.
    fn document_of(&mut self, entry: &Entry) -> &mut Value {
        self.changed.entry(entry.document).or_insert_with(|| self.documents[entry.document].yaml.value.clone())
    }

    /// All documents as YAML. Those that are YAML already and do not change keep their text.
    fn yaml(&self) -> Text {
        let mut out = String::new();
        for (index, Document { yaml: original, .. }) in self.documents.iter().enumerate() {
            if !out.is_empty() && !out.ends_with('\n') {
                out.push('\n');
            }
            out.push_str(if original.separator.is_empty() && index > 0 { "---\n" } else { original.separator });
            match self.changed.get(&index) {
                Some(value) => out.push_str(&rewritten(original.text, value)),
                None if original.is_json => out.push_str(&rewritten(original.text, &original.value)),
                None => out.push_str(original.text),
            }
        }
        Text::verbatim(out)
    }

    /// All documents that are not empty, as JSON.
    fn into_json(mut self) -> Result<Text> {
        let mut values = Vec::new();
        for (index, Document { yaml: original, .. }) in self.documents.iter().enumerate() {
            if !original.value.is_null() {
                values.push(self.changed.remove(&index).unwrap_or_else(|| original.value.clone()));
            }
        }
        json_manifests(values)
    }

    /// The changes as a unified diff. Both sides are written in one style, so that only real changes show.
    fn diff(&self) -> Text {
        let mut out = String::new();
        for (index, value) in &self.changed {
            let document = &self.documents[*index];
            let before = binnacle_yaml::write(&document.yaml.value, Style::MANIFEST);
            let after = binnacle_yaml::write(value, Style::MANIFEST);
            let place = escape(&document.place(&[])).into_owned();
            let lines = similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&before, &after);
            out += &lines.unified_diff().header(&place, &format!("{place} (injected)")).to_string();
        }
        out.lines().collect()
    }
}

/// A value as YAML, with the line ends of the original text and the comments at its top, such as Helm's `# Source:`.
fn rewritten(original: &str, value: &Value) -> String {
    let is_blank_or_comment = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let comments: String = original.split_inclusive(LINE_BREAKS).take_while(is_blank_or_comment).collect();
    let mut text = binnacle_yaml::write(value, Style::MANIFEST);
    if original.contains("\r\n") {
        text = text.replace('\n', "\r\n");
    }
    comments + &text
}
