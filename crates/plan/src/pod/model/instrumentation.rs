//! Reading an Instrumentation: where a language's settings are, and which image they stand for.

use binnacle_api::Language;
use binnacle_api::json::Lenient;
use binnacle_api::resources::Instrumentation;
use serde_json::Value;

use crate::Settings;
use crate::names::split_image;
use crate::release::Release;

/// The key of a language's section in an Instrumentation's spec.
pub fn section(language: Language) -> &'static str {
    if language == Language::ApacheHttpd { "apacheHttpd" } else { language.name() }
}

/// Whether an agent's `volumeClaimTemplate` says anything. Go clients write an empty one into every Instrumentation.
pub fn is_claim_template_set(template: &Value) -> bool {
    !template["spec"].fields().all(|(_, field)| field.is_blank())
}

/// The image of a language's agent.
#[derive(Debug, PartialEq, Eq)]
pub struct AgentImage<'i> {
    /// The image to run.
    pub name: &'i str,
    /// Why an older default image is kept in place of the operator's, if it is.
    pub upgrade_blocked: Option<String>,
}

impl<'i> AgentImage<'i> {
    /// Picks the Instrumentation's image, or else the operator's default.
    ///
    /// An image that the OpenTelemetry Operator wrote in as its default follows ours, except across a release that
    /// changed what the agent sends.
    pub fn of(instrumentation: &'i Instrumentation, language: Language, settings: &'i Settings) -> Self {
        let default = settings.agent_images.get(&language).map_or("", String::as_str);
        let stored = instrumentation.spec.agent(language).map_or("", |(agent, _)| &agent.image);
        if stored.is_empty() {
            return Self { name: default, upgrade_blocked: None };
        }
        let is_pinned = instrumentation.metadata.annotation(&language.default_image_key()) != Some(stored);
        if is_pinned {
            return Self { name: stored, upgrade_blocked: None };
        }
        match breaking_release_between(language, stored, default) {
            Some(Release { major, minor }) => {
                let why = format!(
                    "{stored} is kept, because {major}.{minor} has breaking changes; clear the image to move on"
                );
                Self { name: stored, upgrade_blocked: Some(why) }
            }
            None => Self { name: default, upgrade_blocked: None },
        }
    }
}

/// The release with breaking changes that an upgrade of the image would cross.
fn breaking_release_between(language: Language, old_image: &str, new_image: &str) -> Option<Release> {
    let breaking = match language {
        Language::Java => Release::new(2, 0),
        Language::Dotnet => Release::new(1, 3),
        _ => return None,
    };
    let (old_repository, old_tag, _) = split_image(old_image);
    let (new_repository, new_tag, _) = split_image(new_image);
    let is_crossed = old_repository == new_repository
        && Release::parse(old_tag?)? < breaking
        && breaking <= Release::parse(new_tag?)?;
    is_crossed.then_some(breaking)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_written_default_follows_ours_except_across_a_breaking_release() {
        let settings = Settings { agent_images: [(Language::Java, "java:2.5.0".into())].into(), ..Settings::default() };
        for (stored, written_default, name, is_blocked) in [
            ("", "", "java:2.5.0", false),
            ("java:1.0.0", "", "java:1.0.0", false),
            ("java:2.1.0", "java:2.0.0", "java:2.1.0", false),
            ("java:2.0.0", "java:2.0.0", "java:2.5.0", false),
            ("java:1.33.0", "java:1.33.0", "java:1.33.0", true),
            ("other:1.33.0", "other:1.33.0", "java:2.5.0", false),
        ] {
            let annotations = json!({Language::Java.default_image_key(): written_default});
            let json = json!({"metadata": {"annotations": annotations}, "spec": {"java": {"image": stored}}});
            let instrumentation = binnacle_api::json::read(&json).unwrap();
            let image = AgentImage::of(&instrumentation, Language::Java, &settings);
            assert_eq!((image.name, image.upgrade_blocked.is_some()), (name, is_blocked), "{stored}");
        }
    }
}
