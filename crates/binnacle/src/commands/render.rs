//! `binnacle render`: prints the objects that the collectors, allocators and bridges in some manifests would become.

use std::collections::HashMap;
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use binnacle_api::crds::Kind;
use binnacle_api::text::Text;
use binnacle_plan::Settings;
use binnacle_plan::collector::view::ResourceView;
use binnacle_plan::render::{self, ResourceList, Surroundings};
use binnacle_yaml::Style;
use serde_json::{Value, json};

use super::Input;
use super::format::{ManifestFormat, json_manifests};
use crate::manifests::{self, Entry, Manifests};
use crate::output::{print, report};

// The arguments of `binnacle render`. clap would show a doc comment here as help.
#[derive(clap::Args)]
pub struct Args {
    /// The format of the output
    #[arg(short, long, default_value = "yaml")]
    output: ManifestFormat,
    #[command(flatten)]
    input: Input,
}

/// Runs the command.
pub fn run(args: &Args) -> Result<ExitCode> {
    ensure!(!args.input.sources.files.is_empty(), "name the manifests with -f FILE, -f FOLDER or -f -");
    let settings = args.input.offline_settings()?;
    let files = manifests::read(&args.input.sources)?;
    let manifests = Manifests::parse(&files, &args.input.sources, &settings)?;
    let objects = render_all(&manifests, &settings)?;
    print(match args.output {
        ManifestFormat::Yaml => {
            let documents = objects.iter().map(|object| binnacle_yaml::write(object, Style::MANIFEST));
            Text::verbatim(Vec::from_iter(documents).join("---\n"))
        }
        ManifestFormat::Json => json_manifests(objects)?,
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The objects of every resource in scope, in the order of the input.
fn render_all(manifests: &Manifests, settings: &Settings) -> Result<Vec<Value>> {
    let resources = manifests.entries.iter().filter_map(|entry| Some((entry.custom_kind()?, entry)));
    let resources: Vec<(Kind, &Entry)> = resources.filter(|(kind, _)| *kind != Kind::Instrumentation).collect();
    ensure!(!resources.is_empty(), "the input has no OpenTelemetryCollector, TargetAllocator or OpAMPBridge");
    let mut by_namespace: HashMap<&String, ResourceList<'_>> = HashMap::new();
    for &(kind, entry) in &resources {
        by_namespace.entry(&entry.namespace).or_default().push(kind, &entry.object);
    }
    let mut objects = Vec::new();
    for &(kind, entry) in resources.iter().filter(|(_, entry)| settings.scope.contains(&entry.namespace)) {
        let place = || format!("{}: {}", manifests.place(entry, &[]), entry.title());
        if ResourceView(&entry.object).is_unmanaged() {
            report(
                "warning",
                format_args!("{}: it is unmanaged, so the operator would not apply these objects", place()),
            );
        }
        let surroundings = manifests.namespace(&entry.namespace).map(Surroundings::of_namespace).unwrap_or_default();
        let rendered = render_one(kind, &entry.object, &by_namespace[&entry.namespace], settings, &surroundings);
        objects.extend(rendered.map_err(|error| anyhow!("{}: {error}", place()))?);
    }
    Ok(objects)
}

/// The objects of one resource. A collector's own TargetAllocator is followed by what that becomes in turn.
fn render_one(
    kind: Kind,
    resource: &Value,
    neighbours: &ResourceList<'_>,
    settings: &Settings,
    surroundings: &Surroundings,
) -> Result<Vec<Value>, String> {
    let mut objects = render::render(kind, resource, neighbours, settings, surroundings)?.objects;
    if let Some(mut allocator) = objects.iter().find(|object| object["kind"] == Kind::Allocator.name()).cloned() {
        // A resource from a file has no UID, so its allocator has no owner reference to find it by.
        allocator["metadata"]["ownerReferences"] =
            json!([{"kind": kind.name(), "name": ResourceView(resource).name()}]);
        objects.extend(render::render(Kind::Allocator, &allocator, neighbours, settings, surroundings)?.objects);
    }
    Ok(objects)
}
