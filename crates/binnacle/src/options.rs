//! Settings from four layers, weakest first: default, config file, environment, flag.

mod foreign;
mod table;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::{Language, Scope, schema};
use binnacle_plan::Settings;
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::{Value, json};

use self::table::{Reach, SETTINGS, Setting, Shape};
use crate::manifests::File;

pub const PROXY: [&str; 3] = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];

pub type PlanFlags = Flags<false>;
pub type OperatorFlags = Flags<true>;

/// The flags from the table that were given.
pub struct Flags<const OPERATOR: bool>(BTreeMap<&'static str, Vec<String>>);

impl<const OPERATOR: bool> Flags<OPERATOR> {
    fn settings() -> impl Iterator<Item = &'static Setting> {
        SETTINGS.iter().filter(|setting| OPERATOR || setting.reach == Reach::Plan)
    }

    pub fn resolve(&self) -> Result<Values> {
        let file = self.config_file().map(|path| File::read(Path::new(path))).transpose()?;
        self.resolve_with(file, |name| std::env::var(name).ok())
    }

    pub fn config_file(&self) -> Option<&str> {
        self.0.get("config-file")?.last().map(String::as_str)
    }

    pub fn resolve_with(&self, file: Option<File>, env: impl Fn(&str) -> Option<String>) -> Result<Values> {
        let mut values = Values::default();
        if let Some(file) = file {
            values.read_file(file, OPERATOR)?;
        }
        for setting in Self::settings() {
            // Shells and CI systems use NAMESPACE for their own ends.
            let from_env = !setting.env.is_empty() && (OPERATOR || setting.env != "NAMESPACE");
            let text = from_env.then(|| env(setting.env)).flatten();
            if let Some(text) = text.filter(|text| !text.is_empty() || setting.flag == "watch-namespace") {
                let items =
                    if setting.shape == Shape::List { text.split(',').map(Into::into).collect() } else { vec![text] };
                values.set(setting, items, setting.env.into())?;
            }
            if let Some(items) = self.0.get(setting.flag) {
                values.set(setting, items.clone(), format!("--{}", setting.flag))?;
            }
        }
        values.check_gates();
        Ok(values)
    }
}

impl<const OPERATOR: bool> clap::Args for Flags<OPERATOR> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::settings().map(|setting| {
            let with_env = !setting.env.is_empty() && (OPERATOR || setting.env != "NAMESPACE");
            let help = if with_env { format!("{} [env: {}]", setting.help, setting.env) } else { setting.help.into() };
            let arg = Arg::new(setting.flag).long(setting.flag).action(ArgAction::Append).help(help);
            let arg = arg.help_heading("Settings").hide(setting.reach == Reach::Unsupported);
            match setting.shape {
                Shape::Switch => {
                    arg.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true")
                }
                Shape::Text | Shape::List => {
                    arg.value_name("VALUE").allow_hyphen_values(setting.flag == "feature-gates")
                }
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const OPERATOR: bool> clap::FromArgMatches for Flags<OPERATOR> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given =
            |setting: &Setting| Some((setting.flag, matches.get_many::<String>(setting.flag)?.cloned().collect()));
        Ok(Self(Self::settings().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

/// The settings that some layer gave, by flag name.
#[derive(Default)]
pub struct Values {
    /// Each with where it came from.
    given: BTreeMap<&'static str, (Vec<String>, String)>,
    inline_instrumentation: Option<Value>,
    pub warnings: Vec<String>,
}

/// Go's spellings.
fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Whether binnacle can do as a feature gate, turned on or off, asks.
fn is_supported(gate: (&str, bool)) -> bool {
    matches!(
        gate,
        ("operand.networkpolicy" | "operator.targetallocator.fallbackstrategy", _)
            | ("operator.golang.flags" | "operator.collector.usedefaulttelemetryshape", true)
            | ("operator.networkpolicy" | "operator.clusterobservability", false)
    )
}

impl Values {
    fn set(&mut self, setting: &Setting, items: Vec<String>, origin: String) -> Result<()> {
        if setting.reach == Reach::Unsupported {
            self.warnings.push(format!("{origin} is not supported and has no effect: {}", setting.help));
        } else if let Some(text) = items.iter().find(|text| setting.shape == Shape::Switch && switch(text).is_none()) {
            bail!("{origin}: {text:?} is neither true nor false");
        } else {
            self.given.insert(setting.flag, (items, origin));
        }
        Ok(())
    }

    fn read_file(&mut self, File { name, text }: File, for_operator: bool) -> Result<()> {
        let documents =
            binnacle_yaml::documents(&text).map_err(|error| anyhow!("{name}:{}: {}", error.line, error.cause))?;
        for document in documents.iter().filter(|document| !document.value.is_null()) {
            let place = |path: &[String]| format!("{name}:{}", document.line_of(path));
            if !document.value.is_object() {
                bail!("{}: the config file must be a mapping of settings", place(&[]));
            }
            let entries = document.value.fields().flat_map(|(key, value)| match key.as_str() {
                "tls" | "zap" => {
                    value.fields().map(|(inner, value)| (vec![key.clone(), inner.clone()], value)).collect()
                }
                _ => vec![(vec![key.clone()], value)],
            });
            for (path, value) in entries.filter(|(_, value)| !value.is_null()) {
                let key = path.join(".");
                let origin = format!("{}: {key}", place(&path));
                let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
                match (SETTINGS.iter().find(|setting| setting.key == key), value) {
                    _ if key == "instrumentations" => self.read_instrumentation(value, place)?,
                    (Some(setting), _) if !for_operator && setting.reach != Reach::Plan => {}
                    (Some(setting), Value::Array(items)) if setting.shape == Shape::List => {
                        self.set(setting, items.iter().map(text).collect(), origin)?;
                    }
                    (Some(_), Value::Array(_) | Value::Object(_)) => bail!("{origin} must be a single value"),
                    (Some(setting), _) => self.set(setting, vec![text(value)], origin)?,
                    (None, _) => self.warnings.push(format!("{origin} is not a supported setting and has no effect")),
                }
            }
        }
        Ok(())
    }

    fn read_instrumentation(&mut self, value: &Value, place: impl Fn(&[String]) -> String) -> Result<()> {
        let kind = Kind::Instrumentation;
        let mut spec = value
            .get("spec")
            .cloned()
            .with_context(|| format!("{}: instrumentations needs a spec", place(&["instrumentations".into()])))?;
        let mut findings = schema::conform(&mut spec, kind.spec_schema(kind.version()).unwrap_or(&Value::Null));
        findings
            .errors
            .iter_mut()
            .chain(&mut findings.warnings)
            .for_each(|finding| finding.path.insert(0, "spec".into()));
        if findings.errors.is_empty() {
            // The cluster's release is not known yet, so what depends on it is left to the check of each injection.
            let newest = Settings {
                kube_version: binnacle_plan::KubeVersion { major: 1, minor: u32::MAX },
                ..Settings::default()
            };
            findings.errors = binnacle_plan::admission::validate(kind, &json!({"spec": spec}), None, &newest).errors;
        }
        let describe = |finding: &schema::Finding| {
            format!(
                "{}: instrumentations.{finding}",
                place(&[&["instrumentations".into()], &finding.path[..]].concat())
            )
        };
        if let Some(error) = findings.errors.first() {
            bail!(describe(error));
        }
        self.warnings.extend(findings.warnings.iter().map(describe));
        self.inline_instrumentation = Some(spec);
        Ok(())
    }

    pub fn text(&self, flag: &str) -> Option<&str> {
        self.given.get(flag)?.0.last().map(String::as_str)
    }

    pub fn switch(&self, flag: &str) -> Option<bool> {
        self.text(flag).and_then(switch)
    }

    pub fn comma_list(&self, flag: &str) -> impl Iterator<Item = &str> {
        let items = self.given.get(flag).into_iter().flat_map(|(items, _)| items);
        items.flat_map(|item| item.split(',')).map(str::trim).filter(|item| !item.is_empty())
    }

    /// Parses a setting, with an error that says where it came from.
    pub fn parsed<T>(&self, flag: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        self.text(flag).map(parse).transpose().with_context(|| self.given[flag].1.clone())
    }

    fn gates(&self) -> impl Iterator<Item = (&str, bool)> {
        self.comma_list("feature-gates").map(|gate| (gate.trim_start_matches(['+', '-']), !gate.starts_with('-')))
    }

    fn check_gates(&mut self) {
        let unsupported = self.gates().filter(|gate| !is_supported(*gate));
        let warnings: Vec<String> =
            unsupported.map(|(name, _)| format!("feature gate {name} is not supported and has no effect")).collect();
        self.warnings.extend(warnings);
    }

    /// `base` with what was given over it.
    pub fn settings(&self, mut base: Settings) -> Result<Settings> {
        let watched = base.scope.watched().unwrap_or_default().join(",");
        let own = self.parsed("operator-namespace", |name| Ok(Scope::new("", name)?))?.unwrap_or(base.scope);
        let scope = |watched: &str| Ok(Scope::new(watched, own.operator_namespace())?);
        base.scope = self.parsed("watch-namespace", scope)?.map_or_else(|| scope(&watched), Ok)?;
        for language in Language::ALL {
            match self.switch(&format!("enable-{}-instrumentation", language.name())) {
                Some(true) => drop(base.enabled.insert(language)),
                Some(false) => drop(base.enabled.remove(&language)),
                None => {}
            }
            let image = self.text(&format!("auto-instrumentation-{}-image", language.name()));
            base.agent_images.extend(image.map(|image| (language, image.into())));
        }
        base.multi_instrumentation = self.switch("enable-multi-instrumentation").unwrap_or(base.multi_instrumentation);
        base.collector_image = self.text("collector-image").map_or(base.collector_image, Into::into);
        if let Some(enabled) = self.switch("enable-instrumentation-crds") {
            base.inline_instrumentation = (!enabled).then(|| self.inline_instrumentation.clone().unwrap_or(json!({})));
        }
        for (gate, on) in self.gates() {
            match gate {
                "operand.networkpolicy" => base.operand_network_policy = on,
                "operator.targetallocator.fallbackstrategy" => base.allocator_fallback = on,
                _ => {}
            }
        }
        base.allocator_image = self.text("target-allocator-image").map_or(base.allocator_image, Into::into);
        base.bridge_image = self.text("operator-opamp-bridge-image").map_or(base.bridge_image, Into::into);
        base.create_rbac = self.switch("create-rbac-permissions").unwrap_or(base.create_rbac);
        for (flag, filter) in
            [("labels-filter", &mut base.labels_filter), ("annotations-filter", &mut base.annotations_filter)]
        {
            if let Some((patterns, origin)) = self.given.get(flag) {
                regex::RegexSet::new(patterns).with_context(|| origin.clone())?;
                filter.clone_from(patterns);
            }
        }
        let reference = |text: &str| match text.split_once('/') {
            Some((namespace, name))
                if binnacle_api::is_dns_label(namespace) && binnacle_plan::names::is_object_name(name) =>
            {
                anyhow::ensure!(
                    base.scope.may_refer_to(namespace),
                    "namespace {namespace} is outside the scope ({})",
                    base.scope
                );
                Ok(text.to_owned())
            }
            _ => Err(anyhow!("{text:?} is not namespace/name")),
        };
        base.default_instrumentation =
            self.parsed("default-instrumentation", reference)?.or(base.default_instrumentation);
        let is_on = |flag: &str| self.switch(&format!("disable-{flag}")) != Some(true);
        base.auto_annotation = self
            .parsed("auto-annotation-config", json)?
            .unwrap_or(base.auto_annotation)
            .filter(|_| is_on("auto-annotation"));
        base.auto_monitor =
            self.parsed("auto-monitor-config", json)?.unwrap_or(base.auto_monitor).filter(|_| is_on("auto-monitor"));
        Ok(base)
    }
}

/// JSON, or `@` and a file of it. An empty flag, as a chart leaves it, is no config.
fn json<T: serde::de::DeserializeOwned>(text: &str) -> Result<Option<T>> {
    match text.strip_prefix('@') {
        Some(path) => Ok(serde_json::from_str(&File::read(Path::new(path))?.text).with_context(|| path.to_owned())?),
        None if text.trim().is_empty() => Ok(None),
        None => Ok(serde_json::from_str(text)?),
    }
}

pub fn duration(text: &str) -> Result<std::time::Duration> {
    binnacle_api::duration::parse(text)
        .filter(|time| !time.is_zero())
        .ok_or_else(|| anyhow!("{text:?} is not a duration such as 90s or 5m"))
}

/// An operator's proxy settings, each under both of its spellings.
pub fn proxy_env(env: impl Fn(&str) -> Option<String>) -> Vec<(String, String)> {
    let set = PROXY.into_iter().filter_map(|name| Some((name, env(name)?)));
    set.flat_map(|(name, value)| [(name.into(), value.clone()), (name.to_lowercase(), value)]).collect()
}
