//! Language agents. Seven languages are three mechanisms: a copied agent, a Go sidecar and a web server module.

mod copied;
mod go;
mod protocol;
mod sdk;
mod tls;
mod web_server;

use std::rc::Rc;
use std::sync::Arc;

use binnacle_api::json::{Lenient, compact};
use binnacle_api::resources::{Agent, Instrumentation, InstrumentationSpec};
use binnacle_api::{Injection, Language, NoteCode, Outcome, Reason, keys};
use serde_json::{Value, json};

use super::attributes::{NODE_NAME, POD_NAME};
use super::container::Container;
use super::draft::{Draft, Place};
use super::facts::Referable;
use super::guard::{self, Addition};
use super::report::{Decision, Note, Refusal, RequestedBy, Status, refuse};
use super::resources::Defaults;
use super::select::{self, Request};
use super::{Context, size};
use crate::Settings;
use crate::collector::container::NAME as SIDECAR;
use crate::collector::upgrade::release;
use crate::names::split_image;

/// Starts the names of the containers and volumes of copied agents, and is the Go agent's whole name.
const PREFIX: &str = "opentelemetry-auto-instrumentation";

/// One language for one container.
struct Job<'j, 'a> {
    context: &'j Context<'a>,
    language: Language,
    instrumentation: &'j Instrumentation,
    /// The container as it was before this job.
    target: Rc<Container<'a>>,
    place: Place,
    /// Whether a Node.js SDK may read the container's variables, whichever language sets them.
    may_run_nodejs: bool,
}

struct Chosen<'r> {
    request: &'r Request,
    language: Language,
    resource: Arc<Referable<Instrumentation>>,
    lists: Vec<RequestedBy>,
}

pub fn inject<'a>(context: &Context<'a>, requests: &[&Request], draft: &mut Draft<'a>) -> Vec<Decision> {
    let mut decisions = Vec::new();
    let mut chosen = Vec::new();
    let present = earlier_injection(context);
    for &request in requests {
        let Injection::Agent(language) = request.injection else { continue };
        if let Some(sign) = &present {
            let mut decision =
                request.decide(Reason::AlreadyInjected, format!("the pod is instrumented already: it has {sign}"));
            if !has_agent(context, language) {
                let message = format!(
                    "{} is not injected, because the pod has {sign} from an earlier injection",
                    language.name()
                );
                decision.notes.push(Note::new(NoteCode::AgentPresent, message));
            }
            decisions.push(decision);
            continue;
        }
        let resource = if context.settings.enabled.contains(&language) {
            select::instrumentation(context, request)
        } else {
            refuse(Reason::LanguageDisabled, format!("--enable-{}-instrumentation is off", language.name()))
        };
        match resource {
            Ok(resource) => chosen.push(Chosen {
                request,
                language,
                resource,
                lists: select::container_lists(context, request, language),
            }),
            Err(refusal) => decisions.push(request.refuse(&refusal)),
        }
    }
    let ambiguous = context.settings.multi_instrumentation
        && chosen.iter().filter(|each| !each.request.shares_container).count() > 1;
    let unlisted = chosen
        .iter()
        .find(|each| ambiguous && each.lists.is_empty() && !each.request.shares_container)
        .map(|each| each.language);
    let nodejs = chosen.iter().find(|each| each.language == Language::Nodejs);
    let nodejs_targets = nodejs.and_then(|each| select::targets(context, &each.lists).ok()).unwrap_or_default().0;
    for choice in &chosen {
        let made = match unlisted {
            Some(other) => {
                let language = if choice.lists.is_empty() { choice.language } else { other };
                let message = format!("several languages are asked for, and {} is missing", language.containers_key());
                vec![choice.request.decide(Reason::ContainerNamesRequired, message)]
            }
            None => inject_language(context, choice, &nodejs_targets, draft)
                .unwrap_or_else(|refusal| vec![choice.request.refuse(&refusal)]),
        };
        decisions.extend(made.into_iter().map(|decision| Decision {
            resource: Some(choice.resource.id()),
            digest: choice.resource.digest(decision.injection),
            ..decision
        }));
    }
    decisions
}

/// Whether a pod that is instrumented already has this language among its agents.
fn has_agent(context: &Context<'_>, language: Language) -> bool {
    let shows_it =
        |container: &Container<'_>| super::traces::injection_of(&container.name) == Some(Injection::Agent(language));
    language == Language::Sdk || context.pod.all_containers().any(shows_it)
}

/// A sign that binnacle or the OpenTelemetry Operator has instrumented this pod.
fn earlier_injection(context: &Context<'_>) -> Option<String> {
    let pod = context.pod;
    let is_ours = |name: &str| match name.strip_prefix(PREFIX) {
        Some(rest) => matches!(rest, "" | "-java" | "-nodejs" | "-python" | "-dotnet"),
        None => web_server::adds_container(name),
    };
    if let Some(container) = pod.all_containers().find(|container| is_ours(&container.name)) {
        return Some(format!("container {}", container.name));
    }
    // SDK-only injection leaves only variables, and the node's name only while the pod has no node.
    let recorded = Status::read(pod.metadata.annotations.get(keys::STATUS)).decisions;
    let recorded =
        recorded.iter().any(|each| each.injection != Injection::Sidecar && each.outcome == Outcome::Injected);
    let has = |container: &Container<'_>, name| container.name != SIDECAR && container.has_variable(name);
    let marker = if pod.spec.containers.iter().any(|container| has(container, NODE_NAME)) {
        Some(NODE_NAME)
    } else {
        (recorded && pod.all_containers().any(|container| has(container, POD_NAME))).then_some(POD_NAME)
    };
    marker.map(|name| format!("the variable {name}"))
}

fn inject_language<'a>(
    context: &Context<'a>,
    choice: &Chosen<'_>,
    nodejs_targets: &[&str],
    draft: &mut Draft<'a>,
) -> Result<Vec<Decision>, Refusal> {
    let Chosen { request, language, resource, lists } = choice;
    let instrumentation = match &resource.content {
        Ok(instrumentation) => instrumentation,
        Err(problem) => {
            return refuse(Reason::InvalidResource, format!("Instrumentation {}: {problem}", resource.id()));
        }
    };
    let (targets, choice_note) =
        if *language == Language::Go { select::go_target(context, lists)? } else { select::targets(context, lists)? };
    if *language != Language::Sdk {
        guard::check_linux(context)?;
    }
    // Every target gets the variables, so their size is known before any is built.
    let language_env = instrumentation.spec.agent(*language).map_or(&[][..], |(agent, _)| &agent.env);
    let variables = instrumentation.spec.env.iter().chain(language_env).map(|variable| size::json_bytes(&variable.0));
    size::check(context.pod, draft, targets.len() * variables.sum::<usize>())?;
    let mut decisions = Vec::new();
    for name in targets {
        let Some(place) = draft.find(name) else { continue };
        let may_run_nodejs = *language == Language::Sdk || nodejs_targets.contains(&name);
        let target = draft.get(place).clone();
        let job = Job { context, language: *language, instrumentation, target, place, may_run_nodejs };
        let mut decision = match draft.attempt(context, |draft| job.run(draft)) {
            Ok(((reason, message), notes)) => Decision { notes, ..request.decide(reason, message) },
            Err(refusal) => request.refuse(&refusal),
        };
        decision.container = Some(name.into());
        decision.notes.splice(0..0, choice_note.clone());
        decisions.push(decision);
    }
    Ok(decisions)
}

impl<'a> Job<'_, 'a> {
    fn run(&self, draft: &mut Draft<'a>) -> Result<(Reason, String), Refusal> {
        let needs_regular = matches!(self.language, Language::Go | Language::ApacheHttpd | Language::Nginx);
        if needs_regular && matches!(self.place, Place::Init(_)) {
            return refuse(
                Reason::UnsupportedTarget,
                format!("{} cannot instrument an init container", self.language.name()),
            );
        }
        let message = match self.language {
            Language::Java => copied::inject(self, draft, &copied::JAVA)?,
            Language::Nodejs => copied::inject(self, draft, &copied::NODEJS)?,
            Language::Python => copied::inject(self, draft, &copied::PYTHON)?,
            Language::Dotnet => copied::inject(self, draft, &copied::DOTNET)?,
            Language::Go => go::inject(self, draft)?,
            Language::ApacheHttpd | Language::Nginx => return web_server::inject(self, draft),
            Language::Sdk => sdk::inject(self, draft)?,
        };
        Ok((Reason::Injected, message))
    }

    fn spec(&self) -> &InstrumentationSpec {
        &self.instrumentation.spec
    }

    fn agent(&self) -> Option<&Agent> {
        self.spec().agent(self.language).map(|(agent, _)| agent)
    }

    fn language_env(&self) -> &[binnacle_api::resources::Json<k8s_openapi::api::core::v1::EnvVar>] {
        self.agent().map_or(&[], |agent| &agent.env)
    }

    /// Whether the Instrumentation's variables for this language include one.
    fn instrumentation_sets(&self, name: &str) -> bool {
        self.language_env().iter().chain(&self.spec().env).any(|variable| variable["name"] == name)
    }

    fn image(&self) -> &str {
        agent_image(self.instrumentation, self.language, self.context.settings).0
    }

    /// The major and minor version in the image's tag.
    fn tagged_release(&self) -> Option<[u32; 2]> {
        release(split_image(self.image()).1?)
    }

    /// The agent's version, if the image is named as the published ones are. Another's tag may count anything.
    fn image_release(&self) -> Option<[u32; 2]> {
        self.tagged_release().filter(|_| split_image(self.image()).0.contains("autoinstrumentation-"))
    }

    fn defaults(&self) -> Defaults {
        Defaults::of_agent(self.language)
    }

    /// The resources that the user set. Defaults that the OpenTelemetry Operator wrote in do not count.
    fn resources(&self) -> Value {
        let Some((_, resources)) = self.spec().agent(self.language).filter(|(_, set)| !set.is_blank()) else {
            return Value::Null;
        };
        let mut resources = compact(resources.0.clone());
        if self.instrumentation.metadata.annotation(&self.language.default_image_key()).is_some()
            && let Some(fields) = resources.as_object_mut()
        {
            let defaults = self.defaults().to_json();
            fields.retain(|kind, amounts| defaults[kind] != *amounts);
        }
        resources
    }

    /// A container that runs the agent's image, with the fields given and the Instrumentation's settings.
    fn agent_container(&self, draft: &mut Draft<'a>, name: &str, fields: Value) -> Container<'a> {
        let (image, blocked) = agent_image(self.instrumentation, self.language, self.context.settings);
        blocked.into_iter().for_each(|why| draft.note(Note::new(NoteCode::ImageUpgradeBlocked, why)));
        let explicit = &self.spec().init_container_security_context;
        Container {
            name: name.to_owned().into(),
            image: image.to_owned().into(),
            image_pull_policy: self.spec().image_pull_policy.clone().into(),
            resources: self.resources(),
            security_context: if explicit.is_null() { &self.target.security_context } else { &explicit.0 }.clone(),
            ..Container::from_json(fields)
        }
    }

    fn add(&self, draft: &mut Draft<'a>, container: Container<'a>, place: Place) -> Result<(), Refusal> {
        let addition = Addition { container, place, defaults: self.defaults(), copy_of: None };
        guard::add_container(self.context, draft, addition)
    }

    /// Adds the volume that holds the agent, and returns its name.
    fn add_agent_volume(
        &self,
        draft: &mut Draft<'a>,
        name: &str,
        default_size: Option<&str>,
    ) -> Result<String, Refusal> {
        let volume = match self.agent().map(|agent| &agent.volume_claim_template) {
            Some(template) if is_claim_template_set(template) => {
                json!({"name": name, "ephemeral": {"volumeClaimTemplate": template}})
            }
            _ => self.empty_dir(name, default_size),
        };
        guard::add_volume(self.context, draft, volume)
    }

    fn empty_dir(&self, name: &str, default_size: Option<&str>) -> Value {
        let size = self.agent().map(|agent| agent.volume_limit_size.0.clone()).filter(|size| !size.is_null());
        json!({"name": name, "emptyDir": compact(json!({"sizeLimit": size.or(default_size.map(Value::from))}))})
    }
}

/// Whether an agent's `volumeClaimTemplate` says anything. Go clients write an empty one into every Instrumentation.
pub fn is_claim_template_set(template: &Value) -> bool {
    !template["spec"].fields().all(|(_, field)| field.is_blank())
}

/// The image of a language's agent and, if it is held back from the operator's default, why.
///
/// An image that the OpenTelemetry Operator wrote in as its default follows ours, except across a release that
/// changed what the agent sends.
pub fn agent_image<'i>(
    instrumentation: &'i Instrumentation,
    language: Language,
    settings: &'i Settings,
) -> (&'i str, Option<String>) {
    let default = settings.agent_images.get(&language).map_or("", String::as_str);
    let stored = instrumentation.spec.agent(language).map_or("", |(agent, _)| &agent.image);
    if stored.is_empty() {
        return (default, None);
    }
    if instrumentation.metadata.annotation(&language.default_image_key()) != Some(stored) {
        return (stored, None);
    }
    let barrier = match language {
        Language::Java => [2, 0],
        Language::Dotnet => [1, 3],
        _ => return (default, None),
    };
    let ((old_repository, old, _), (repository, new, _)) = (split_image(stored), split_image(default));
    match (old.and_then(release), new.and_then(release)) {
        (Some(old), Some(new)) if old_repository == repository && old < barrier && new >= barrier => {
            let [major, minor] = barrier;
            (
                stored,
                Some(format!(
                    "{stored} is kept, because {major}.{minor} has breaking changes; clear the image to move on"
                )),
            )
        }
        _ => (default, None),
    }
}
