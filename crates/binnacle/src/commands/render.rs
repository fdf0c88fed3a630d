//! `binnacle render`

use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::text::Text;
use binnacle_plan::Settings;
use binnacle_plan::render::{self, ALLOCATOR_LABEL, Neighbours, Surroundings};
use binnacle_yaml::Style;
use serde_json::{Value, json};

use super::inject::{Format, json_text};
use super::{Input, print, report};
use crate::manifests::{self, Entry, Manifests};

#[derive(clap::Args)]
pub struct Args {
    /// The format of the output
    #[arg(short, long, default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    input: Input,
}

/// The resources of one namespace of the input.
struct Namespace<'a>(Vec<(Kind, &'a Entry)>);

impl Neighbours for Namespace<'_> {
    fn find(&self, kind: Kind, name: &str) -> Option<Value> {
        let found = self.0.iter().rfind(|(other, entry)| *other == kind && entry.object["metadata"]["name"] == name);
        found.map(|(_, entry)| entry.object.clone())
    }

    fn collectors_labelled_for(&self, allocator: &str) -> Vec<Value> {
        let collectors = self.0.iter().filter(|(kind, _)| *kind == Kind::Collector).map(|(_, entry)| &entry.object);
        collectors.filter(|collector| collector["metadata"]["labels"][ALLOCATOR_LABEL] == allocator).cloned().collect()
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    ensure!(!args.input.files.is_empty(), "name the manifests with -f FILE, -f FOLDER or -f -");
    let settings = args.input.offline_settings()?;
    let files = manifests::read(&args.input)?;
    let manifests = Manifests::parse(&files, &args.input, &settings)?;
    let resources = manifests.entries.iter().filter_map(|entry| Some((entry.custom_kind()?, entry)));
    let resources: Vec<(Kind, &Entry)> = resources.filter(|(kind, _)| *kind != Kind::Instrumentation).collect();
    ensure!(!resources.is_empty(), "the input has no OpenTelemetryCollector, TargetAllocator or OpAMPBridge");
    let mut namespaces = std::collections::HashMap::new();
    for resource in &resources {
        namespaces.entry(&resource.1.namespace).or_insert(Namespace(Vec::new())).0.push(*resource);
    }
    let mut objects = Vec::new();
    for (kind, entry) in resources.iter().filter(|(_, entry)| settings.scope.contains(&entry.namespace)) {
        let place = || format!("{}: {}", manifests.place(entry, &[]), entry.title());
        if entry.object["spec"]["managementState"] == "unmanaged" {
            report(
                "warning",
                format_args!("{}: it is unmanaged, so the operator would not apply these objects", place()),
            );
        }
        let surroundings = manifests.namespace(&entry.namespace).map(Surroundings::of_namespace).unwrap_or_default();
        let rendered = with_allocator(*kind, &entry.object, &namespaces[&entry.namespace], &settings, &surroundings);
        objects.extend(rendered.map_err(|error| anyhow!("{}: {error}", place()))?);
    }
    print(match args.output {
        Format::Yaml => {
            let documents = objects.iter().map(|object| binnacle_yaml::write(object, Style::MANIFEST));
            Text::verbatim(Vec::from_iter(documents).join("---\n"))
        }
        Format::Json => json_text(objects)?,
    })?;
    Ok(ExitCode::SUCCESS)
}

/// A collector's own TargetAllocator is followed by what that becomes in turn.
fn with_allocator(
    kind: Kind,
    resource: &Value,
    neighbours: &Namespace<'_>,
    settings: &Settings,
    surroundings: &Surroundings,
) -> Result<Vec<Value>, String> {
    let mut objects = render::render(kind, resource, neighbours, settings, surroundings)?.objects;
    if let Some(mut allocator) = objects.iter().find(|object| object["kind"] == Kind::Allocator.name()).cloned() {
        allocator["metadata"]["ownerReferences"] =
            json!([{"kind": kind.name(), "name": resource["metadata"]["name"].text()}]);
        objects.extend(render::render(Kind::Allocator, &allocator, neighbours, settings, surroundings)?.objects);
    }
    Ok(objects)
}
