//! Digests of what went into an injection, by which a stale pod is known.
//!
//! They are stored on pods. Changing what they cover makes every pod stale.

use std::collections::BTreeMap;

use binnacle_api::resources::Instrumentation;
use binnacle_api::{Injection, Language};
use serde_json::{Value, json};

use super::agent_image;
use crate::Settings;
use crate::json::{compact, into_map, sha256};

pub fn of(mut parts: Value) -> String {
    parts.sort_all_objects();
    sha256(&parts.to_string())[..12].into()
}

/// Each language's leaves out the sections of the others.
pub fn of_agents(
    instrumentation: &Instrumentation,
    spec: &Value,
    settings: &Settings,
    is_needed: impl Fn(Language) -> bool,
) -> BTreeMap<Injection, String> {
    let section = |language: Language| if language == Language::ApacheHttpd { "apacheHttpd" } else { language.name() };
    let one = |language| {
        let mut own = into_map(compact(spec.clone()));
        own.retain(|key, _| Language::ALL.into_iter().all(|other| other == language || section(other) != key));
        (Injection::Agent(language), of(json!([own, agent_image(instrumentation, language, settings).0])))
    };
    Language::ALL.into_iter().filter(|language| is_needed(*language)).map(one).collect()
}
