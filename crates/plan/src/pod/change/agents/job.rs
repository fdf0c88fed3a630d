//! One language for one container: its settings, and the containers and volumes that all mechanisms build alike.

use std::rc::Rc;

use binnacle_api::inventory::Libc;
use binnacle_api::json::{Lenient, compact};
use binnacle_api::resources::{Agent, Instrumentation, InstrumentationSpec, Json};
use binnacle_api::{Language, NoteCode};
use k8s_openapi::api::core::v1::EnvVar;
use serde_json::{Value, json};

use crate::names::split_image;
use crate::pod::change::add::{self, Addition};
use crate::pod::gather::Context;
use crate::pod::model::instrumentation::is_claim_template_set;
use crate::pod::model::{AgentImage, Container, ContainerRequest, Defaults, Draft, Note, Place, Refusal, Sighting};
use crate::release::Release;

/// The injection of one language into one container.
pub struct Job<'j, 'a> {
    /// The pod and its surroundings.
    pub context: &'j Context<'a>,
    /// The agent's language.
    pub language: Language,
    /// The container as it was before this job.
    pub target: Rc<Container<'a>>,
    /// The container as the pod came with it.
    pub original: &'a Container<'a>,
    /// Its position among the pod's own containers, of which the init containers come first.
    pub original_position: usize,
    /// Where the container is, until this job adds an init container.
    pub place: Place,
    /// Whether a Node.js SDK may read the container's variables, whichever language sets them.
    pub may_run_nodejs: bool,
    /// What the inventory says of the container, if anything.
    pub sighting: Option<&'j Sighting>,
    /// The C library of the language's runtime, if the inventory knows it.
    pub libc: Option<Libc>,
    /// The image of the preload library, if that is to load the agent.
    pub preload_image: Option<&'a str>,
    instrumentation: &'j Instrumentation,
}

impl<'j, 'a> Job<'j, 'a> {
    /// Makes the job for a request, if the draft has its container.
    pub fn new(
        context: &'j Context<'a>,
        request: &'j ContainerRequest<'_>,
        instrumentation: &'j Instrumentation,
        preload_image: Option<&'a str>,
        draft: &Draft<'a>,
    ) -> Option<Self> {
        let ContainerRequest { language, container, may_run_nodejs, libc, .. } = *request;
        let place = draft.find(container)?;
        let target = draft.get(place).clone();
        let (original_position, original) =
            context.pod.all_containers().enumerate().find(|(_, own)| own.name == container)?;
        Some(Self {
            context,
            language,
            target,
            original,
            original_position,
            place,
            may_run_nodejs,
            sighting: request.sighting.as_deref(),
            libc,
            preload_image,
            instrumentation,
        })
    }

    /// The Instrumentation's spec.
    pub fn spec(&self) -> &InstrumentationSpec {
        &self.instrumentation.spec
    }

    fn agent(&self) -> Option<&Agent> {
        self.spec().agent(self.language).map(|(agent, _)| agent)
    }

    /// The variables that the Instrumentation has for this language alone.
    pub fn language_env(&self) -> &[Json<EnvVar>] {
        self.agent().map_or(&[], |agent| &agent.env)
    }

    /// Whether the Instrumentation has a variable of this name, for this language or for all.
    pub fn instrumentation_sets(&self, name: &str) -> bool {
        self.language_env().iter().chain(&self.spec().env).any(|variable| variable["name"] == name)
    }

    /// The agent's image.
    pub fn image(&self) -> AgentImage<'_> {
        AgentImage::of(self.instrumentation, self.language, self.context.settings)
    }

    /// The agent's image without its tag and digest.
    pub fn image_repository(&self) -> &str {
        let (repository, ..) = split_image(self.image().name);
        repository
    }

    /// The major and minor version in the image's tag.
    pub fn tagged_release(&self) -> Option<Release> {
        let (_, tag, _) = split_image(self.image().name);
        Release::parse(tag?)
    }

    /// The agent's version, if the image is named as the published ones are. Another's tag may count anything.
    pub fn image_release(&self) -> Option<Release> {
        if self.image_repository().contains("autoinstrumentation-") { self.tagged_release() } else { None }
    }

    /// The default CPU and memory of the containers that this job adds.
    pub fn defaults(&self) -> Defaults {
        Defaults::of_agent(self.language)
    }

    /// The resources that the user set. Defaults that the OpenTelemetry Operator wrote in do not count.
    fn resources(&self) -> Value {
        let Some((_, resources)) = self.spec().agent(self.language).filter(|(_, set)| !set.is_blank()) else {
            return Value::Null;
        };
        let mut resources = compact(resources.0.clone());
        let has_written_defaults =
            self.instrumentation.metadata.annotation(&self.language.default_image_key()).is_some();
        if has_written_defaults && let Some(fields) = resources.as_object_mut() {
            let defaults = self.defaults().to_json();
            fields.retain(|kind, amounts| defaults[kind] != *amounts);
        }
        resources
    }

    /// Makes a container that runs the agent's image, with the fields given and the Instrumentation's settings.
    pub fn agent_container(&self, draft: &mut Draft<'a>, name: &str, fields: Value) -> Container<'a> {
        let image = self.image();
        if let Some(why) = image.upgrade_blocked {
            draft.note(Note::new(NoteCode::ImageUpgradeBlocked, why));
        }
        let explicit = &self.spec().init_container_security_context;
        let security_context = if explicit.is_null() { &self.target.security_context } else { &explicit.0 };
        Container {
            name: name.to_owned().into(),
            image: image.name.to_owned().into(),
            image_pull_policy: self.spec().image_pull_policy.clone().into(),
            resources: self.resources(),
            security_context: security_context.clone(),
            ..Container::from_json(fields)
        }
    }

    /// Adds a container with the agent's default resources.
    pub fn add(&self, draft: &mut Draft<'a>, container: Container<'a>, place: Place) -> Result<(), Refusal> {
        add::container(self.context, draft, Addition { container, place, defaults: self.defaults(), copy_of: None })
    }

    /// Adds the volume that holds the agent, and returns its name.
    pub fn add_agent_volume(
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
        add::volume(self.context, draft, volume)
    }

    /// Makes an `emptyDir` volume with the Instrumentation's size limit, or else `default_size`.
    pub fn empty_dir(&self, name: &str, default_size: Option<&str>) -> Value {
        let size = match self.agent().map(|agent| &agent.volume_limit_size.0) {
            Some(size) if !size.is_null() => size.clone(),
            _ => json!(default_size),
        };
        json!({"name": name, "emptyDir": compact(json!({"sizeLimit": size}))})
    }
}
