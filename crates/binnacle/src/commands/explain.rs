//! `binnacle explain`

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_api::text::Text;
use binnacle_api::{Injection, NoteCode, keys};
use binnacle_plan::pod::{Decision, Note, Plan, Recorded, Status};
use serde::Serialize;

use super::{Connection, Input, block_on, exit_code, print};
use crate::cluster::lookup::Lookup;
use crate::cluster::published;
use crate::manifests::workload::{Template, WorkloadKind};
use crate::manifests::{self, Manifests};

#[derive(clap::Args)]
pub struct Args {
    /// A workload in the cluster, as in deployment/cart or deployment cart
    #[arg(value_name = "KIND/NAME", conflicts_with = "files", num_args = 1..=2)]
    workload: Vec<String>,
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: Format,
    /// Exit with 1 if anything is refused
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Default, Serialize)]
struct Explanation {
    workloads: Vec<Workload>,
    /// What was assumed for all of them.
    notes: Vec<Note>,
}

#[derive(Serialize)]
struct Workload {
    kind: &'static str,
    namespace: String,
    name: String,
    /// `file:line`, or null for a cluster.
    source: Option<String>,
    containers: Vec<String>,
    decisions: Vec<Decision>,
    /// What policies in preview would decide.
    previews: Vec<Decision>,
    notes: Vec<Note>,
    /// What the object's status annotation says of an earlier admission.
    recorded: Vec<Recorded>,
}

impl Workload {
    fn new(template: &Template<'_>, source: Option<String>, plan: Plan) -> Self {
        Self {
            kind: template.kind.name,
            namespace: template.namespace.into(),
            name: template.name().into(),
            source,
            containers: plan.containers,
            decisions: plan.decisions,
            previews: plan.previews,
            notes: plan.notes,
            recorded: Status::read(template.pod["metadata"]["annotations"][keys::STATUS].as_str()).decisions,
        }
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let explanation = if args.workload.is_empty() { from_files(&args.input)? } else { block_on(from_cluster(args))? };
    print(match args.output {
        Format::Text => explanation.text(),
        Format::Json => Text::json(&explanation)?,
    })?;
    let outcomes = explanation.workloads.iter().flat_map(|workload| {
        let now = workload.decisions.iter().map(|decision| decision.outcome);
        now.chain(workload.recorded.iter().map(|decision| decision.outcome))
    });
    Ok(exit_code(args.strict && outcomes.into_iter().any(|outcome| outcome == binnacle_api::Outcome::Refused)))
}

fn from_files(input: &Input) -> Result<Explanation> {
    ensure!(
        !input.files.is_empty(),
        "name manifests with -f FILE, or a workload in the cluster such as deployment/cart"
    );
    let settings = input.offline_settings()?;
    let files = manifests::read(input)?;
    let manifests = Manifests::parse(&files, input, &settings)?;
    let mut explanation = Explanation::default();
    for (entry, plan) in manifests.plans(&settings)? {
        let source = Some(manifests.place(entry, &[]));
        explanation.workloads.extend(entry.template().map(|template| Workload::new(&template, source, plan)));
    }
    if input.kube_version.is_none() {
        let message = format!("the cluster runs Kubernetes {}; --kube-version names another", settings.kube_version);
        explanation.notes.push(Note::new(NoteCode::KubeVersionAssumed, message));
    }
    let message = format!("the operator has this command's settings, and its scope is {}", settings.scope);
    explanation.notes.push(Note::new(NoteCode::SettingsAssumed, message));
    Ok(explanation)
}

async fn from_cluster(args: &Args) -> Result<Explanation> {
    let (kind, name) = &WorkloadKind::with_name(&args.workload)?;
    let (api, default_namespace) = args.connection.connect().await?;
    let namespace = args.input.namespace.clone().unwrap_or(default_namespace);
    let object = api.get(&kind.resource.path(&namespace, name)).await?;
    let object = object.with_context(|| format!("namespace {namespace} has no {} named {name}", kind.name))?;

    let (mut settings, note) = published::settings(&api, &args.input.values()?).await?;
    settings.kube_version = args.input.kube_version.unwrap_or(settings.kube_version);
    let template = Template::of(kind, &namespace, &object).with_context(|| format!("{name} has no pod template"))?;
    let pod = template.pod_text();
    let pod = serde_json::from_str(&pod)?;
    let lookup = Lookup::new(api, Arc::new(settings), None, Default::default());
    let mut plan = lookup.plan(&template.subject(&pod), Duration::from_secs(30)).await?;
    plan.notes.extend(template.misplaced_annotations());
    if kind.pod.is_empty() && plan.decisions.iter().any(|decision| decision.outcome == binnacle_api::Outcome::Injected)
    {
        let message = "this pod was created without what is shown as injected; only a new pod gets it";
        plan.notes.push(Note::new(NoteCode::NotInjected, message));
    }
    Ok(Explanation { workloads: vec![Workload::new(&template, None, plan)], notes: Vec::from_iter(note) })
}

impl Explanation {
    fn text(&self) -> Text {
        let mut out = Text::default();
        for workload in &self.workloads {
            workload.write(&mut out);
            out.push("");
        }
        if self.workloads.is_empty() {
            out.push("The input has no Pod and no workload with a pod template.");
        }
        write_notes(&mut out, "", &self.notes);
        out
    }
}

impl Workload {
    fn write(&self, out: &mut Text) {
        let source = self.source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
        out.push(format_args!("{} {}/{}{source}", self.kind, self.namespace, self.name));
        for Recorded { injection, container, outcome, reason, resource, .. } in &self.recorded {
            let container = container.as_ref().map(|name| format!(" for container {name}")).unwrap_or_default();
            let resource = resource.as_ref().map(|name| format!(", using {name}")).unwrap_or_default();
            out.push(format_args!("  earlier:  {injection} {}{container} ({reason}){resource}", outcome.name()));
        }
        if self.decisions.is_empty() {
            out.push("  no annotation on the pod or its namespace asks for anything, and no policy does");
        }
        for container in [None].into_iter().chain(self.containers.iter().map(Some)) {
            let mut decisions = self.decisions.iter().filter(|each| each.container.as_ref() == container).peekable();
            match (container, decisions.peek()) {
                (None, None) => {}
                (None, Some(_)) => out.push("  pod"),
                (Some(_), None) if !self.recorded.is_empty() => {}
                (Some(name), None) => out.push(format_args!("  container {name}: unchanged")),
                (Some(name), Some(_)) => out.push(format_args!("  container {name}")),
            }
            decisions.for_each(|decision| write_decision(out, decision));
        }
        for decision in &self.previews {
            let container =
                decision.container.as_ref().map(|name| format!(" for container {name}")).unwrap_or_default();
            out.push(format_args!("  in preview only{container}"));
            write_decision(out, decision);
        }
        write_notes(out, "  ", &self.notes);
    }
}

fn write_decision(out: &mut Text, decision: &Decision) {
    let Decision { injection, outcome, reason, message, requested_by: by, .. } = decision;
    out.push(format_args!("    {injection} {} ({reason}): {message}", outcome.name()));
    match &by.policy {
        Some(policy) => out.push(format_args!("      asked by: InstrumentationPolicy {policy}")),
        None => out.push(format_args!("      asked by: {} annotation {}: {:?}", by.on, by.annotation, by.value)),
    }
    if let Some(resource) = &decision.resource {
        let kind = if *injection == Injection::Sidecar { "OpenTelemetryCollector" } else { "Instrumentation" };
        out.push(format_args!("      using:    {kind} {resource}"));
    }
    if let Some(remedy) = decision.remedy {
        out.push(format_args!("      to mend:  {remedy}"));
    }
    write_notes(out, "      ", &decision.notes);
}

fn write_notes(out: &mut Text, indent: &str, notes: &[Note]) {
    let label = |note: &Note| if note.code.is_warning() { "warning:" } else { "assumed:" };
    notes.iter().for_each(|note| out.push(format_args!("{indent}{}  {note}", label(note))));
}
