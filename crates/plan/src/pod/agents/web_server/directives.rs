//! The module's directives. A server does not start with one that it cannot parse, so each is checked and quoted here.

use std::collections::BTreeMap;
use std::fmt::Write;

use binnacle_api::json::Lenient;
use binnacle_api::{Language, NoteCode, Reason};
use serde_json::Value;

use crate::names::excerpt;
use crate::pod::agents::{Job, protocol, tls};
use crate::pod::env::Env;
use crate::pod::report::{Note, Refusal, refuse};
use crate::pod::variable::{Source, Variable};
use crate::pod::{attribute_text, attributes};

/// The attach script writes a directive for each variable of this prefix.
const DEFERRED_PREFIX: &str = "BINNACLE_DIRECTIVE_";
/// A value's references are followed through this many variables.
const MOST_REFERRED: usize = 16;

// What release 1.0 of the module has, without each server's prefix.
const FLAGS: &[&str] = &[
    "Enabled",
    "MaskCookie",
    "MaskSmUser",
    "OtelSslEnabled",
    "ReportAllInstrumentedModules",
    "ResolveBackends",
    "TraceAsError",
];
const NUMBERS: &[&str] =
    &["OtelExportTimeoutMillis", "OtelMaxExportBatchSize", "OtelMaxQueueSize", "OtelScheduledDelayMillis"];
const TEXTS: &[&str] = &[
    "CookieMatchPattern",
    "Delimiter",
    "Matchfilter",
    "Matchpattern",
    "OtelExporterEndpoint",
    "OtelSampler",
    "OtelSpanExporter",
    "OtelSpanProcessor",
    "OtelSslCertificatePath",
    "Segment",
    "SegmentParameter",
    "SegmentType",
    "ServiceInstanceId",
    "ServiceName",
    "ServiceNamespace",
];
const APACHE_TEXTS: &[&str] = &["OtelExporterHeaders"];
const NGINX_TEXTS: &[&str] = &["OtelExporterOtlpHeaders", "RequestHeaders", "ResponseHeaders"];
/// This one takes three words.
const CONTEXT: &str = "WebserverContext";
/// These take several words. Release 1.0 has only the context.
const LISTS: &[&str] = &[CONTEXT, "Attributes", "IgnorePaths"];

enum Argument<'a> {
    /// As it stands in the config, quoted if need be.
    Written(String),
    /// Known only in the pod, where the attach script quotes it.
    Deferred(Source<'a>),
}

/// The directives for one server, by their full names.
#[derive(Default)]
pub struct Directives<'a> {
    is_nginx: bool,
    arguments: BTreeMap<String, Argument<'a>>,
    /// The server's variables that deferred arguments refer to.
    referred: Vec<Variable<'a>>,
}

impl<'a> Directives<'a> {
    /// `env` has the server's variables, with those of the SDK set. The Instrumentation's `attrs` win over them.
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

    fn has(&self, name: &str) -> bool {
        self.arguments.contains_key(&format!("{}{name}", self.prefix()))
    }

    /// Adds a directive unless `attrs` set it.
    fn add(&mut self, name: &str, argument: Argument<'a>) {
        self.arguments.entry(format!("{}{name}", self.prefix())).or_insert(argument);
    }

    fn add_attr(&mut self, job: &Job<'_, 'a>, attr: &Value) -> Result<(), Refusal> {
        let written = attr["name"].text();
        let invalid =
            |problem: &str| refuse(Reason::InvalidResource, format!("attrs: {:?} {problem}", excerpt(written)));
        let own_texts = if self.is_nginx { NGINX_TEXTS } else { APACHE_TEXTS };
        let mut all = [FLAGS, NUMBERS, TEXTS, own_texts, &[CONTEXT]].into_iter().flatten();
        // Apache httpd ignores the case of a directive's name.
        let known = all.find(|name| {
            let full = format!("{}{name}", self.prefix());
            full == written || !self.is_nginx && full.eq_ignore_ascii_case(written)
        });
        let name = known.copied().or(written.strip_prefix(self.prefix())).unwrap_or(written);
        if written.is_empty() || !written.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return invalid("is not the name of a directive");
        }
        if known.is_none() && job.image_release() == Some([1, 0]) {
            return invalid("is not a directive of this module");
        }
        let source = Variable::from_json(attr).source;
        let text = attr["value"].text().trim();
        let argument = if FLAGS.contains(&name) {
            if !["on", "off"].contains(&text.to_lowercase().as_str()) {
                return invalid("needs the value ON or OFF");
            }
            Argument::Written(text.into())
        } else if NUMBERS.contains(&name) {
            let units: &[&str] = if name.ends_with("Millis") { &["", "ms", "s", "m"] } else { &["", "k", "m"] };
            if !units.iter().filter_map(|unit| text.strip_suffix(unit)).any(|digits| digits.parse::<u32>().is_ok()) {
                return invalid("needs a whole number as its value");
            }
            Argument::Written(text.trim_start_matches('+').into())
        } else if LISTS.contains(&name) {
            let words: Vec<String> = text.split_whitespace().map(|word| quoted(unquoted(word))).collect();
            if words.is_empty() || name == CONTEXT && words.len() != 3 {
                return invalid("has the wrong number of words in its value");
            }
            Argument::Written(words.join(" "))
        } else if matches!(source, Source::Text(_)) {
            argument_from(Source::Text(unquoted(text).to_owned().into()))
        } else {
            Argument::Deferred(source)
        };
        let full_name = known.map_or_else(|| written.to_owned(), |name| format!("{}{name}", self.prefix()));
        self.arguments.insert(full_name, argument);
        Ok(())
    }

    fn add_service(&mut self, job: &Job<'_, 'a>, env: &Env<'_, 'a>) {
        let text = |value: String| Source::Text(value.into());
        let attribute = |wanted: &str| {
            let pairs = attribute_text::pairs(env.literal(attributes::VARIABLE)?);
            let (_, value) = pairs.filter(|(key, _)| *key == wanted).last()?;
            Some(text(percent_encoding::percent_decode_str(value).decode_utf8_lossy().into()))
        };
        let name = env.source("OTEL_SERVICE_NAME").or_else(|| attribute("service.name"));
        let name = name.unwrap_or_else(|| text(attributes::service_name(job.context, job.spec(), &job.target)));
        let namespace = attribute("service.namespace").unwrap_or_else(|| text(job.context.namespace_name.into()));
        self.add("ServiceName", argument_from(name));
        self.add("ServiceNamespace", argument_from(namespace));
    }

    fn add_exporter(&mut self, job: &Job<'_, 'a>, env: &mut Env<'_, 'a>) -> Result<(), Refusal> {
        // The variable may be meant for an SDK in the same container, which speaks HTTP, so it comes second.
        let stated = Some(job.spec().exporter.endpoint.as_str()).filter(|endpoint| !endpoint.is_empty());
        let mut endpoint =
            stated.or(env.literal("OTEL_EXPORTER_OTLP_ENDPOINT")).unwrap_or("http://localhost:4317/").to_owned();
        if let Some(Argument::Written(own)) = self.arguments.get(&format!("{}OtelExporterEndpoint", self.prefix())) {
            endpoint.clone_from(own);
        } else if !self.has("OtelExporterEndpoint") && protocol::port(&endpoint) == Some(protocol::HTTP_PORT) {
            endpoint = endpoint.replacen(&format!(":{}", protocol::HTTP_PORT), &format!(":{}", protocol::GRPC_PORT), 1);
            let message = format!("the module speaks only gRPC, so it sends to port {}", protocol::GRPC_PORT);
            env.note(Note::new(NoteCode::EndpointAdjusted, message));
        }
        if endpoint.starts_with("https://") || job.spec().exporter.tls.is_some() && !endpoint.starts_with("http://") {
            if job.spec().exporter.tls.as_ref().is_some_and(|tls| !tls.cert_file.is_empty()) {
                return refuse(Reason::UnsupportedSetting, "the module cannot present a client certificate");
            }
            self.add("OtelSslEnabled", Argument::Written("ON".into()));
            if let Some(authority) = env.source(tls::AUTHORITY) {
                self.add("OtelSslCertificatePath", argument_from(authority));
            }
        }
        // The kubelet expands references to the pod's and the node's address in the config's text.
        self.add("OtelExporterEndpoint", Argument::Written(quoted(&endpoint)));
        Ok(())
    }

    /// The module traces every request or none.
    fn add_sampler(&mut self, job: &Job<'_, 'a>, env: &mut Env<'_, 'a>) -> Result<(), Refusal> {
        const SAMPLER: &str = "OTEL_TRACES_SAMPLER";
        if self.has("OtelSampler") || !env.is_set(SAMPLER) {
            return Ok(());
        }
        let ratio = env.literal("OTEL_TRACES_SAMPLER_ARG").map_or(Some(1.0), |text| text.trim().parse::<f64>().ok());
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
                env.note(Note::new(
                    NoteCode::SamplerIgnored,
                    format!("{problem}, so it ignores {SAMPLER} and traces all"),
                ));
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
                if let Some(source) = env.source(name).filter(|_| is_new && self.referred.len() < MOST_REFERRED) {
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

fn argument_from(source: Source<'_>) -> Argument<'_> {
    match source {
        Source::Text(text) if !text.contains("$(") => Argument::Written(quoted(&text)),
        other => Argument::Deferred(other),
    }
}

/// A value without the quotes that its author put around it.
fn unquoted(text: &str) -> &str {
    let inside = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote));
    inside('"').or(inside('\'')).unwrap_or(text)
}

/// Quotes what would otherwise be several arguments or none, or end the directive.
fn quoted(text: &str) -> String {
    if text.is_empty() || text.contains(|character: char| character.is_whitespace() || "\"';{}#\\".contains(character))
    {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " "))
    } else {
        text.into()
    }
}
