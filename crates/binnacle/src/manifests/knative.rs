//! What Knative makes of a revision's template, and what it accepts in one.

use std::collections::HashSet;

use binnacle_api::json::Lenient;
use binnacle_api::{Injection, Language, NoteCode, Outcome};
use binnacle_plan::pod::facts::KNATIVE;
use binnacle_plan::pod::{Note, Owner, Plan};
use serde_json::Value;

/// Each list of containers, with the name that Knative gives an unnamed one by default.
const DEFAULT_NAMES: [(&str, &str); 2] = [("containers", "user-container"), ("initContainers", "init-container")];

/// Names the unnamed containers of a pod's spec as Knative does. One of several gets a number.
pub fn name_containers(spec: &mut Value) {
    let all = DEFAULT_NAMES.iter().flat_map(|(list, _)| spec[list].items());
    let taken: HashSet<String> = all.map(|container| container["name"].text().into()).collect();
    for (list, default) in DEFAULT_NAMES {
        let Some(containers) = spec.get_mut(list).and_then(Value::as_array_mut) else { continue };
        let plain = (containers.len() == 1).then(|| default.to_owned());
        let numbered = (0..).map(|number: usize| format!("{default}-{number}"));
        let names = plain.into_iter().chain(numbered).filter(|name| !taken.contains(name));
        let unnamed = containers.iter_mut().filter(|container| container["name"].text().is_empty());
        for (container, name) in unnamed.filter_map(Value::as_object_mut).zip(names) {
            container.insert("name".into(), name.into());
        }
    }
}

/// The owners between a Service or Configuration and the pods of its latest revision, from the inside out.
pub fn inner_owners(name: &str, object: &Value) -> Vec<Owner> {
    let stated = [&object["spec"]["template"]["metadata"]["name"], &object["status"]["latestCreatedRevisionName"]];
    let revision = stated.into_iter().find_map(Value::as_str).map_or_else(|| format!("{name}-00001"), Into::into);
    vec![
        Owner::named("apps/v1", "Deployment", &format!("{revision}-deployment")),
        Owner::named(KNATIVE, "Revision", &revision),
        Owner::named(KNATIVE, "Configuration", name),
    ]
}

/// The injection of a plan that no feature flag lets a template have, if there is one.
///
/// Knative allows neither a native sidecar nor a second container with ports, and no privileged container.
pub fn forbidden_injection(plan: &Plan) -> Option<Injection> {
    let mut injected =
        plan.decisions.iter().filter(|each| each.outcome == Outcome::Injected).map(|each| each.injection);
    injected.find(|injection| matches!(injection, Injection::Sidecar | Injection::Agent(Language::Go)))
}

/// Makes a plan fit a template: it drops a patch that Knative would never accept, and notes what any other needs.
pub fn adapt_plan(plan: &mut Plan) {
    let message = if let Some(injection) = forbidden_injection(plan) {
        plan.patch = None;
        format!("Knative accepts no template with {injection}, so inject leaves this one to the webhook")
    } else if plan.decisions.iter().any(|decision| decision.outcome == Outcome::Injected) {
        "Knative accepts what inject writes only if its ConfigMap config-features enables kubernetes.podspec-fieldref, \
         and for an agent kubernetes.podspec-init-containers and kubernetes.podspec-volumes-emptydir; \
         the webhook needs none of these"
            .into()
    } else {
        return;
    };
    plan.notes.push(Note::new(NoteCode::KnativeTemplate, message));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn containers_are_named_as_knative_names_them() {
        for (given, expected) in [
            (vec![""], vec!["user-container"]),
            (vec!["app"], vec!["app"]),
            (vec!["", "user-container-0", ""], vec!["user-container-1", "user-container-0", "user-container-2"]),
        ] {
            let spec =
                |names: &[&str]| json!({"containers": Vec::from_iter(names.iter().map(|name| json!({"name": name})))});
            let mut named = spec(&given);
            name_containers(&mut named);
            assert_eq!(named, spec(&expected));
        }
    }
}
