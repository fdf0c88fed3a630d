//! `binnacle inject`: prints manifests with their pods changed as admission would change them.

mod diff;
mod json;
mod printer;
mod yaml;

use std::io::{Seek, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::printer::Printer;
use super::format::ManifestFormat;
use super::{Input, exit_code};
use crate::manifests::{self, File, Manifests, Piece, Planned, knative};
use crate::output::{print_from, report};

/// The output waits until the whole input is known to be good. Beyond this size, it waits in a temporary file.
const MAX_OUTPUT_IN_MEMORY: usize = 16 << 20;

/// The flags of `binnacle inject`.
#[derive(clap::Args)]
pub struct Args {
    /// The format of the output
    #[arg(short, long, default_value = "yaml")]
    output: ManifestFormat,
    /// Print only what changes, as a patch that `git apply` and `patch -p1` take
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

    let mut printer = printer(args, &files);
    let mut output = std::io::BufWriter::new(tempfile::spooled_tempfile(MAX_OUTPUT_IN_MEMORY));
    let mut hold_back = |text: String| {
        output.write_all(text.as_bytes()).context("keeping the output in a temporary file; TMPDIR names its folder")
    };
    let mut has_refusal = false;
    Manifests::gather(&files, sources, &settings)?.for_each(|piece, objects| {
        has_refusal |= objects.iter().any(is_refused);
        let mut text = String::new();
        printer.add(piece, inject(piece, &objects)?, &mut text)?;
        hold_back(text)
    })?;
    let mut text = String::new();
    printer.finish(&mut text);
    hold_back(text)?;

    let fails = has_refusal && args.strict;
    if fails {
        report("error", "something was refused, and --strict is set; `binnacle explain` says how to mend it");
    } else {
        output.rewind().context("keeping the output in a temporary file")?;
        print_from(output.get_mut())?;
    }
    Ok(exit_code(fails))
}

fn printer<'a>(args: &Args, files: &'a [File]) -> Box<dyn Printer + 'a> {
    match args.output {
        _ if args.diff => Box::new(diff::Diff::new(files)),
        ManifestFormat::Yaml => Box::new(yaml::Yaml::default()),
        ManifestFormat::Json => Box::new(json::Json::new(manifests::has_one_document(files))),
    }
}

fn is_refused(object: &Planned<'_>) -> bool {
    let Some(plan) = &object.plan else { return false };
    let is_knative = || object.entry.template().is_some_and(|template| template.kind.is_knative());
    plan.refusals().next().is_some() || (knative::forbidden_injection(plan).is_some() && is_knative())
}

/// Reports the warnings of a piece's plans, and gives its new value if they or auto-annotation change it.
fn inject(piece: &Piece<'_>, objects: &[Planned<'_>]) -> Result<Option<Value>> {
    let mut changed = None;
    let copy = || piece.document.value.clone();
    for Planned { entry, plan } in objects {
        if !entry.annotated.is_empty() {
            entry.annotate_in(changed.get_or_insert_with(copy));
        }
        let Some(plan) = plan else { continue };
        for warning in plan.warnings() {
            report("warning", format_args!("{}: {warning}", entry.place_and_title()));
        }
        if let Some(patch) = &plan.patch {
            let patched = entry.patch_pod(changed.get_or_insert_with(copy), patch);
            patched.with_context(|| format!("{}: patching it", entry.place_and_title()))?;
        }
    }
    Ok(changed)
}
