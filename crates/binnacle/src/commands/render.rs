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
use super::format::ManifestFormat;
use crate::manifests::{self, Manifests};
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
    let mut manifests = Manifests::gather(&files, &args.input.sources, &settings)?;
    let resources = resources(&mut manifests)?;
    let objects = render_all(&resources, &manifests, &settings)?;
    print(match args.output {
        ManifestFormat::Yaml => {
            let documents = objects.iter().map(|object| binnacle_yaml::write(object, Style::MANIFEST));
            Text::verbatim(Vec::from_iter(documents).join("---\n"))
        }
        // kubectl prints one object alone, and any other number in a List.
        ManifestFormat::Json if objects.len() == 1 => Text::json(&objects[0])?,
        ManifestFormat::Json => Text::json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}))?,
    })?;
    Ok(ExitCode::SUCCESS)
}

/// A collector, allocator or bridge of the input.
struct Resource {
    kind: Kind,
    namespace: String,
    object: Value,
    /// How a message about it starts.
    place: String,
}

/// Checks the input, and picks out the resources that become objects.
fn resources(manifests: &mut Manifests<'_>) -> Result<Vec<Resource>> {
    let mut resources = Vec::new();
    manifests.for_each_entry(|entry| {
        if let Some(kind) = entry.custom_kind().filter(|kind| *kind != Kind::Instrumentation) {
            let place = entry.place_and_title();
            resources.push(Resource { kind, namespace: entry.namespace, object: entry.object.into_owned(), place });
        }
    })?;
    ensure!(!resources.is_empty(), "the input has no OpenTelemetryCollector, TargetAllocator or OpAMPBridge");
    Ok(resources)
}

/// The objects of every resource in scope, in the order of the input.
fn render_all(resources: &[Resource], manifests: &Manifests<'_>, settings: &Settings) -> Result<Vec<Value>> {
    let mut by_namespace: HashMap<&String, ResourceList<'_>> = HashMap::new();
    for resource in resources {
        by_namespace.entry(&resource.namespace).or_default().push(resource.kind, &resource.object);
    }
    let mut objects = Vec::new();
    for Resource { kind, namespace, object, place } in resources {
        if !settings.scope.contains(namespace) {
            continue;
        }
        if ResourceView(object).is_unmanaged() {
            report("warning", format_args!("{place}: it is unmanaged, so the operator would not apply these objects"));
        }
        let surroundings = manifests.namespace(namespace).map(Surroundings::of_namespace).unwrap_or_default();
        let rendered = render_one(*kind, object, &by_namespace[namespace], settings, &surroundings);
        objects.extend(rendered.map_err(|error| anyhow!("{place}: {error}"))?);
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
