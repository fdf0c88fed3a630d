//! From the values that were given to the settings that the planners take.

use anyhow::{Result, bail, ensure};
use binnacle_api::{Language, Scope, is_dns_label};
use binnacle_plan::Settings;
use binnacle_plan::names::is_object_name;
use serde_json::json;

use super::values::Values;
use super::{gates, parse, setting};

impl Values {
    /// The planners' settings: `base`, with what was given in place of its own.
    pub fn settings(&self, base: Settings) -> Result<Settings> {
        let mut settings = base;
        settings.scope = self.scope(&settings.scope)?;
        self.apply_to_collectors(&mut settings)?;
        self.apply_to_agents(&mut settings)?;
        self.apply_to_preload(&mut settings)?;
        self.apply_to_auto_annotation(&mut settings)?;
        for gate in gates::given(self) {
            gate.apply(&mut settings);
        }
        Ok(settings)
    }

    fn scope(&self, base: &Scope) -> Result<Scope> {
        let given = self.parsed(setting::OPERATOR_NAMESPACE, |name| Ok(Scope::new("", name)?))?;
        let operator_namespace = given.as_ref().unwrap_or(base).operator_namespace();
        match self.parsed(setting::WATCH_NAMESPACE, |names| Ok(Scope::new(names, operator_namespace)?))? {
            Some(scope) => Ok(scope),
            None => Ok(Scope::new(&base.watched().unwrap_or_default().join(","), operator_namespace)?),
        }
    }

    fn apply_to_collectors(&self, settings: &mut Settings) -> Result<()> {
        replace(&mut settings.collector_image, self.get(setting::COLLECTOR_IMAGE));
        replace(&mut settings.allocator_image, self.get(setting::TARGET_ALLOCATOR_IMAGE));
        replace(&mut settings.bridge_image, self.get(setting::OPERATOR_OPAMP_BRIDGE_IMAGE));
        replace(&mut settings.create_rbac, self.get(setting::CREATE_RBAC_PERMISSIONS));
        replace(&mut settings.labels_filter, self.parsed(setting::LABELS_FILTER, valid_patterns)?);
        replace(&mut settings.annotations_filter, self.parsed(setting::ANNOTATIONS_FILTER, valid_patterns)?);
        Ok(())
    }

    fn apply_to_agents(&self, settings: &mut Settings) -> Result<()> {
        for language in Language::ALL {
            let Some(agent) = setting::agent(language) else { continue };
            match self.get(agent.enabled) {
                Some(true) => {
                    settings.enabled.insert(language);
                }
                Some(false) => {
                    settings.enabled.remove(&language);
                }
                None => {}
            }
            if let Some(image) = self.get(agent.image) {
                settings.agent_images.insert(language, image.into());
            }
        }
        replace(&mut settings.multi_instrumentation, self.get(setting::ENABLE_MULTI_INSTRUMENTATION));
        replace(&mut settings.rollback, self.get(setting::ROLLBACK));
        replace(&mut settings.inventory, self.get(setting::INVENTORY));
        match self.get(setting::ENABLE_INSTRUMENTATION_CRDS) {
            Some(true) => settings.inline_instrumentation = None,
            Some(false) => {
                settings.inline_instrumentation = Some(self.inline_instrumentation.clone().unwrap_or(json!({})));
            }
            None => {}
        }
        let default = self.parsed(setting::DEFAULT_INSTRUMENTATION, |text| valid_reference(text, &settings.scope))?;
        replace(&mut settings.default_instrumentation, default);
        Ok(())
    }

    fn apply_to_preload(&self, settings: &mut Settings) -> Result<()> {
        replace(&mut settings.preload_image, self.parsed(setting::PRELOAD_IMAGE, valid_image)?);
        let names = self.comma_list(setting::PRELOAD_ARCHITECTURES);
        let architectures = self.parsed(setting::PRELOAD_ARCHITECTURES, |_| valid_architectures(names))?;
        replace(&mut settings.preload_architectures, architectures);
        Ok(())
    }

    fn apply_to_auto_annotation(&self, settings: &mut Settings) -> Result<()> {
        if let Some(selection) = self.parsed(setting::AUTO_ANNOTATION_CONFIG, parse::json)? {
            settings.auto_annotation = selection;
        }
        if let Some(monitor) = self.parsed(setting::AUTO_MONITOR_CONFIG, parse::json)? {
            settings.auto_monitor = monitor;
        }
        if self.get(setting::DISABLE_AUTO_ANNOTATION) == Some(true) {
            settings.auto_annotation = None;
        }
        if self.get(setting::DISABLE_AUTO_MONITOR) == Some(true) {
            settings.auto_monitor = None;
        }
        Ok(())
    }
}

/// Replaces a field's value, if another was given.
fn replace<T>(field: &mut T, given: Option<impl Into<T>>) {
    if let Some(value) = given {
        *field = value.into();
    }
}

/// Checks a list of regular expressions.
fn valid_patterns(patterns: &[String]) -> Result<Vec<String>> {
    regex::RegexSet::new(patterns)?;
    Ok(patterns.to_vec())
}

/// Checks the name of an image that every instrumented pod is to pull. It may be empty.
fn valid_image(image: &str) -> Result<&str> {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "./:@_-+[]".contains(character);
    ensure!(image.chars().all(is_allowed), "{image:?} is not the name of an image");
    Ok(image)
}

/// Checks a list of architectures. They go into a label selector.
fn valid_architectures<'a>(names: impl Iterator<Item = &'a str>) -> Result<Vec<String>> {
    let names: Vec<String> = names.map(Into::into).collect();
    let is_valid = !names.is_empty() && names.iter().all(|name| is_dns_label(name));
    ensure!(is_valid, "{:?} is not a list of architectures such as amd64,arm64", names.join(","));
    Ok(names)
}

/// Checks a `namespace/name` that pods in the scope are to use.
fn valid_reference(text: &str, scope: &Scope) -> Result<String> {
    let namespace = match text.split_once('/') {
        Some((namespace, name)) if is_dns_label(namespace) && is_object_name(name) => namespace,
        _ => bail!("{text:?} is not namespace/name"),
    };
    ensure!(scope.may_refer_to(namespace), "namespace {namespace} is outside the scope ({scope})");
    Ok(text.to_owned())
}
