//! The webhooks are registered for the whole scope, and cannot keep a pod from starting.

use super::installation::{Installation, REINSTALL, name_of};
use crate::commands::findings::Topic;
use crate::output::some_of;

/// Checks the topic `registration`.
pub fn check(installation: &Installation, topic: &mut Topic) -> String {
    let injector = &installation.injector;
    let configuration = injector.name();
    if installation.validating.is_null() {
        topic.fault(
            format_args!("ValidatingWebhookConfiguration {configuration} is missing, so resources go unchecked"),
            REINSTALL,
        );
    }
    let webhook = injector.pod_webhook();
    if webhook.is_null() {
        topic.fault(format_args!("MutatingWebhookConfiguration {configuration} has no webhook for pods"), REINSTALL);
        return String::new();
    }
    if webhook["failurePolicy"] != "Ignore" {
        topic.warn(
            "the pod webhook's failurePolicy is Fail, so no pod in scope can start while binnacle is down",
            "set it to Ignore",
        );
    }
    match injector.review_webhook() {
        None => topic.warn("no webhook answers InstrumentationReviews, so teams cannot use `status`", REINSTALL),
        Some(webhook) if webhook["failurePolicy"] != "Fail" => topic.warn(
            "the review webhook's failurePolicy is Ignore, so any viewer can store reviews while binnacle is down",
            "set it to Fail",
        ),
        Some(_) => {}
    }
    let unselected: Vec<&str> =
        installation.namespaces_in_scope().filter(|namespace| !injector.covers(namespace)).map(name_of).collect();
    if !unselected.is_empty() {
        topic.warn(
            format_args!("the pod webhook's selector leaves out {}, though in scope", some_of(&unselected)),
            "if that is not meant, set the scope through the value watchNamespaces alone",
        );
    }
    match &installation.settings {
        Ok(settings) => format!("{configuration} is registered for {}", settings.scope),
        Err(_) => format!("{configuration} is registered for its selector"),
    }
}
