//! The module's directives for one server, from the Instrumentation's `attrs` and the SDK's variables.

use std::collections::BTreeMap;
use std::fmt::Write;

use binnacle_api::json::Lenient;
use binnacle_api::{Language, NoteCode, Reason};
use serde_json::Value;

use super::arguments::{Argument, known_directives, quoted};
use crate::names::excerpt;
use crate::pod::change::agents::job::Job;
use crate::pod::change::agents::resource_attributes::SERVICE_NAME;
use crate::pod::change::agents::sdk::{SAMPLER, SAMPLER_ARGUMENT};
use crate::pod::change::agents::{protocol, tls};
use crate::pod::change::attributes;
use crate::pod::change::env::Env;
use crate::pod::model::names::ATTRIBUTES;
use crate::pod::model::{Note, Refusal, Source, Variable, attribute_text, refuse};
use crate::release::Release;

/// The attach script writes a directive for each variable of this prefix.
const DEFERRED_PREFIX: &str = "BINNACLE_DIRECTIVE_";
/// A value's references are followed through this many variables.
const MAX_REFERRED_VARIABLES: usize = 16;

/// The directives for one server, by their full names.
#[derive(Default)]
pub struct Directives<'a> {
    is_nginx: bool,
    arguments: BTreeMap<String, Argument<'a>>,
    /// The server's variables that deferred arguments refer to.
    referred: Vec<Variable<'a>>,
}

impl<'a> Directives<'a> {
    /// Works out the directives. `env` has the server's variables, with those of the SDK set, and the Instrumentation's
    /// `attrs` win over them.
    pub fn new(job: &Job<'_, 'a>, env: &mut Env<'_, 'a>) -> Result<Self, Refusal> {
        let is_nginx = job.language == Language::Nginx;
        let mut directives = Self { is_nginx, ..Self::default() };
        let attrs = if is_nginx { &job.spec().nginx.attrs } else { &job.spec().apache_httpd.attrs };
        for attr in attrs {
            directives.add_attr(job, attr)?;
        }
        for (name, text) in [
            ("Enabled", "ON"),
            ("OtelSpanExporter", "otlp"),
            ("ServiceInstanceId", "<<SID-PLACEHOLDER>>"),
            ("ResolveBackends", "ON"),
            ("TraceAsError", "ON"),
        ] {
            directives.add(name, Argument::Written(text.into()));
        }
        directives.add_service(job, env);
        directives.add_exporter(job, env)?;
        directives.add_sampler(job, env)?;
        directives.collect_referred(env);
        Ok(directives)
    }

    fn prefix(&self) -> &'static str {
        if self.is_nginx { "NginxModule" } else { "ApacheModule" }
    }

    fn full_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix())
    }

    fn get(&self, name: &str) -> Option<&Argument<'a>> {
        self.arguments.get(&self.full_name(name))
    }

    /// Adds a directive unless `attrs` set it.
    fn add(&mut self, name: &str, argument: Argument<'a>) {
        self.arguments.entry(self.full_name(name)).or_insert(argument);
    }

    /// The directive of release 1.0 that a full name means. Apache httpd ignores the case of a directive's name.
    fn known_name(&self, written: &str) -> Option<&'static str> {
        known_directives(self.is_nginx).find(|name| {
            let full = self.full_name(name);
            if self.is_nginx { full == written } else { full.eq_ignore_ascii_case(written) }
        })
    }

    fn add_attr(&mut self, job: &Job<'_, 'a>, attr: &Value) -> Result<(), Refusal> {
        let written = attr["name"].text();
        let invalid =
            |problem: &str| refuse(Reason::InvalidResource, format!("attrs: {:?} {problem}", excerpt(written)));
        if written.is_empty() || !written.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return invalid("is not the name of a directive");
        }
        let (name, full_name) = match self.known_name(written) {
            Some(name) => (name, self.full_name(name)),
            None if job.image_release() == Some(Release::new(1, 0)) => {
                return invalid("is not a directive of this module");
            }
            None => (written.strip_prefix(self.prefix()).unwrap_or(written), written.to_owned()),
        };
        match Argument::from_attr(name, attr) {
            Ok(argument) => {
                self.arguments.insert(full_name, argument);
                Ok(())
            }
            Err(problem) => invalid(problem),
        }
    }

    fn add_service(&mut self, job: &Job<'_, 'a>, env: &Env<'_, 'a>) {
        let text = |value: String| Source::Text(value.into());
        let attribute = |wanted: &str| {
            let value = attribute_text::value_of(env.literal(ATTRIBUTES)?, wanted)?;
            Some(text(percent_encoding::percent_decode_str(value).decode_utf8_lossy().into()))
        };
        let name = env.source(SERVICE_NAME).or_else(|| attribute("service.name"));
        let name = name.unwrap_or_else(|| text(attributes::service_name(job.context, job.spec(), &job.target)));
        let namespace = attribute("service.namespace").unwrap_or_else(|| text(job.context.namespace_name.into()));
        self.add("ServiceName", Argument::from_source(name));
        self.add("ServiceNamespace", Argument::from_source(namespace));
    }

    fn add_exporter(&mut self, job: &Job<'_, 'a>, env: &mut Env<'_, 'a>) -> Result<(), Refusal> {
        let endpoint = match self.get("OtelExporterEndpoint") {
            Some(Argument::Written(own)) => own.clone(),
            Some(Argument::Deferred(_)) => stated_endpoint(job, env).to_owned(),
            None => grpc_endpoint(job, env),
        };
        let exporter_tls = job.spec().exporter.tls.as_ref();
        let uses_tls = endpoint.starts_with("https://") || (exporter_tls.is_some() && !endpoint.starts_with("http://"));
        if uses_tls {
            if exporter_tls.is_some_and(|tls| !tls.cert_file.is_empty()) {
                return refuse(Reason::UnsupportedSetting, "the module cannot present a client certificate");
            }
            self.add("OtelSslEnabled", Argument::Written("ON".into()));
            if let Some(authority) = env.source(tls::AUTHORITY) {
                self.add("OtelSslCertificatePath", Argument::from_source(authority));
            }
        }
        // The kubelet expands references to the pod's and the node's address in the config's text.
        self.add("OtelExporterEndpoint", Argument::Written(quoted(&endpoint)));
        Ok(())
    }

    /// Translates the SDK's sampler. The module traces every request or none.
    fn add_sampler(&mut self, job: &Job<'_, 'a>, env: &mut Env<'_, 'a>) -> Result<(), Refusal> {
        if self.get("OtelSampler").is_some() || !env.is_set(SAMPLER) {
            return Ok(());
        }
        let ratio = env.literal(SAMPLER_ARGUMENT).map_or(Some(1.0), |text| text.trim().parse::<f64>().ok());
        let sampler = match (env.literal(SAMPLER).unwrap_or_default(), ratio) {
            ("always_on" | "parentbased_always_on", _) | ("traceidratio" | "parentbased_traceidratio", Some(1.0)) => {
                "always_on"
            }
            ("always_off", _) | ("traceidratio", Some(0.0)) => "always_off",
            _ => {
                let problem = "the module can only trace every request or none";
                // A variable may be meant for an SDK in the same container, but `spec.sampler` is meant for the module.
                if !env.is_set_by_pod(SAMPLER) && !job.instrumentation_sets(SAMPLER) {
                    let remedy = format!("set {}OtelSampler to always_on in attrs to accept that", self.prefix());
                    return refuse(Reason::UnsupportedSetting, format!("{problem}; {remedy}"));
                }
                let message = format!("{problem}, so it ignores {SAMPLER} and traces all");
                env.note(Note::new(NoteCode::SamplerIgnored, message));
                return Ok(());
            }
        };
        self.add("OtelSampler", Argument::Written(sampler.into()));
        Ok(())
    }

    /// Finds the server's variables without which the attach script could not work out the deferred arguments.
    fn collect_referred(&mut self, env: &Env<'_, 'a>) {
        let mut pending: Vec<Variable<'a>> = self.deferred().collect();
        while let Some(user) = pending.pop() {
            for name in user.references() {
                let is_new = self.referred.iter().all(|each| each.name != name);
                if let Some(source) = env.source(name)
                    && is_new
                    && self.referred.len() < MAX_REFERRED_VARIABLES
                {
                    let variable = Variable::new(name.to_owned(), source);
                    pending.push(variable.clone());
                    self.referred.push(variable);
                }
            }
        }
    }

    fn deferred(&self) -> impl Iterator<Item = Variable<'a>> {
        self.arguments.iter().filter_map(|(name, argument)| match argument {
            Argument::Deferred(source) => Some(Variable::new(format!("{DEFERRED_PREFIX}{name}"), source.clone())),
            Argument::Written(_) => None,
        })
    }

    /// The variables from which the attach script writes the rest of the directives.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'a>> {
        self.referred.iter().cloned().chain(self.deferred())
    }

    /// The lines of the directives whose arguments are known.
    pub fn text(&self) -> String {
        let end = if self.is_nginx { ";" } else { "" };
        let mut text = String::new();
        for (name, argument) in &self.arguments {
            if let Argument::Written(argument) = argument {
                let _ = writeln!(text, "{name} {argument}{end}");
            }
        }
        text
    }
}

/// The endpoint of the Instrumentation, or else of the container.
fn stated_endpoint<'s>(job: &'s Job<'_, '_>, env: &'s Env<'_, '_>) -> &'s str {
    // The variable may be meant for an SDK in the same container, which speaks HTTP, so it comes second.
    match job.spec().exporter.endpoint.as_str() {
        "" => env.literal(protocol::ENDPOINT).unwrap_or("http://localhost:4317/"),
        endpoint => endpoint,
    }
}

/// The stated endpoint, moved to the port for gRPC if it has the one for HTTP.
fn grpc_endpoint(job: &Job<'_, '_>, env: &mut Env<'_, '_>) -> String {
    let stated = stated_endpoint(job, env);
    if protocol::port(stated) != Some(protocol::HTTP_PORT) {
        return stated.into();
    }
    let endpoint = stated.replacen(&format!(":{}", protocol::HTTP_PORT), &format!(":{}", protocol::GRPC_PORT), 1);
    let message = format!("the module speaks only gRPC, so it sends to port {}", protocol::GRPC_PORT);
    env.note(Note::new(NoteCode::EndpointAdjusted, message));
    endpoint
}
