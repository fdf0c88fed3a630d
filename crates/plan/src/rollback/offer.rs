//! What each Instrumentation and collector would inject now, by which a hold is known to be outdated.

use std::collections::HashMap;

use binnacle_api::hold::Spec;
use binnacle_api::resources::Instrumentation;
use binnacle_api::{Injection, Language};
use serde_json::Value;

use crate::Settings;
use crate::pod::facts::{Kind, Object, Referable};
use crate::pod::{AgentImage, Digest};

/// One injection that a resource gives.
#[derive(Debug)]
pub struct Offer {
    /// The resource, as `namespace/name`.
    pub(super) resource: String,
    pub(super) injection: Injection,
    pub(super) digest: Digest,
    pub(super) image: String,
}

impl Offer {
    /// All that an Instrumentation or a collector gives. One that is malformed gives nothing.
    pub fn of(kind: Kind, resource: &Value, settings: &Settings) -> Vec<Self> {
        match Object::new(kind, resource, settings) {
            Object::Instrumentation(found) => {
                settings.enabled.iter().filter_map(|language| Self::of_agent(&found, *language, settings)).collect()
            }
            Object::Collector(found) => {
                let both = found.sidecar().ok().zip(found.digest(Injection::Sidecar));
                Vec::from_iter(both.map(|(sidecar, digest)| Self {
                    resource: found.id(),
                    injection: Injection::Sidecar,
                    digest: digest.clone(),
                    image: sidecar.container.image.to_string(),
                }))
            }
            _ => Vec::new(),
        }
    }

    /// All that the Instrumentation in the operator's config file gives, if it has one.
    pub fn of_config_file(settings: &Settings) -> Vec<Self> {
        let Some(spec) = &settings.inline_instrumentation else { return Vec::new() };
        let offer = |language| Self::of_agent(&Referable::read_inline(spec, language, settings), language, settings);
        settings.enabled.iter().copied().filter_map(offer).collect()
    }

    fn of_agent(resource: &Referable<Instrumentation>, language: Language, settings: &Settings) -> Option<Self> {
        let injection = Injection::Agent(language);
        Some(Self {
            resource: resource.id(),
            injection,
            digest: resource.digest(injection)?.clone(),
            image: AgentImage::of(resource.instrumentation().ok()?, language, settings).name.into(),
        })
    }
}

/// The offers of all the resources that pods in scope may refer to.
pub struct Offers<'a>(HashMap<(&'a str, Injection), &'a Offer>);

impl<'a> FromIterator<&'a Offer> for Offers<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Offer>>(offers: I) -> Self {
        Self(offers.into_iter().map(|offer| ((offer.resource.as_str(), offer.injection), offer)).collect())
    }
}

impl Offers<'_> {
    /// The digest that a hold's resource gives now, if it gives any.
    pub(super) fn digest_for(&self, spec: &Spec) -> Option<&Digest> {
        Some(&self.0.get(&(spec.resource.as_str(), spec.injection))?.digest)
    }

    /// Every offer, by the names of their resources.
    pub(super) fn sorted(&self) -> Vec<&Offer> {
        let mut offers = Vec::from_iter(self.0.values().copied());
        offers.sort_by_key(|offer| (&offer.resource, offer.injection));
        offers
    }
}
