//! Requests that are written as annotations of a pod or of its namespace.

use binnacle_api::{Injection, NoteCode, keys};

use crate::pod::facts::Namespace;
use crate::pod::model::{Choice, Metadata, Note, Origin, Request, RequestedBy, misspelt_keys};

/// An annotation that holds for a pod.
#[derive(Clone, Copy)]
pub struct Annotation<'a> {
    /// Whether the pod or its namespace has it.
    pub on: Origin,
    /// Its value, trimmed and not empty.
    pub value: &'a str,
}

impl<'a> Annotation<'a> {
    fn new(on: Origin, value: &'a str) -> Option<Self> {
        let value = value.trim();
        if value.is_empty() { None } else { Some(Self { on, value }) }
    }

    fn on_pod(key: &str, pod: &'a Metadata<'_>) -> Option<Self> {
        Self::new(Origin::Pod, pod.annotations.get(key)?)
    }

    fn on_namespace(key: &str, namespace: &'a Namespace) -> Option<Self> {
        Self::new(Origin::Namespace, namespace.annotations.get(key)?)
    }

    fn choice(self) -> Choice<'a> {
        Choice::parse(self.value)
    }
}

/// The annotation with this key that holds for a pod.
///
/// The pod's own wins, except that its `true` lets the namespace name the resource.
pub fn annotation<'a>(key: &str, pod: &'a Metadata<'_>, namespace: &'a Namespace) -> Option<Annotation<'a>> {
    let inherited = Annotation::on_namespace(key, namespace);
    let Some(own) = Annotation::on_pod(key, pod) else { return inherited };
    let namespace_names_resource = inherited.is_some_and(|inherited| inherited.choice().reference().is_some());
    if own.choice() == Choice::Unnamed && namespace_names_resource { inherited } else { Some(own) }
}

/// The request that annotations make for one injection, if they speak of it.
pub fn request<'a>(injection: Injection, pod: &'a Metadata<'_>, namespace: &'a Namespace) -> Option<Request<'a>> {
    let key = injection.key();
    let mut found = annotation(key, pod, namespace)?;

    // Auto-annotation leaves a marker beside each annotation that it adds.
    let is_marker = |key: &str| key.strip_prefix(keys::MARKER_PREFIX) == Some(injection.name());
    let is_marked =
        pod.annotations.iter().any(|(key, _)| is_marker(key)) || namespace.annotations.keys().any(|key| is_marker(key));
    let is_automatic =
        found.value == "true" && pod.annotations.iter().any(|(key, value)| is_marker(key) && value == "true");
    // Auto-annotation's "true" is not the user's word, so it does not override the namespace's "false".
    if is_automatic
        && let Some(inherited) = Annotation::on_namespace(key, namespace)
        && inherited.choice() == Choice::OptOut
    {
        found = inherited;
    }
    Some(Request {
        injection,
        choice: found.choice(),
        containers: &[],
        shares_container: is_marked,
        is_trusted: false,
        by: RequestedBy { on: found.on, annotation: key, value: found.value.into(), policy: None, auto: false },
    })
}

/// Whether annotations say not to make an injection.
pub fn is_opted_out(injection: Injection, pod: &Metadata<'_>, namespace: &Namespace) -> bool {
    injection != Injection::Auto && request(injection, pod, namespace).is_some_and(|request| request.opts_out())
}

/// Notes on annotations of the pod and its namespace that are misspelt, or that were written as labels.
pub fn annotation_mistakes(pod: &Metadata<'_>, namespace: &Namespace) -> Vec<Note> {
    let mut notes: Vec<Note> = misspelt_keys(pod.annotations.iter().map(|(key, _)| key), Origin::Pod).collect();
    notes.extend_from_slice(&namespace.notes);
    for key in Injection::all().map(Injection::key).filter(|key| pod.labels.get(key).is_some()) {
        let message = format!("{key} has no effect as a label; make it an annotation");
        notes.push(Note::new(NoteCode::MisplacedAnnotation, message));
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::{TestCluster, app_pod};

    #[test]
    fn the_pod_wins_unless_it_leaves_the_name_to_the_namespace() {
        let automatic = "inject-java: 'true', cloudwatch.aws.amazon.com/auto-annotate-java: 'true'";
        for (on_pod, on_namespace, expected) in [
            ("inject-java: ' a '", "inject-java: b", "pod a"),
            ("inject-java: 'true'", "inject-java: b", "namespace b"),
            ("inject-java: 'true'", "inject-java: 'false'", "pod true"),
            ("inject-java: 'false'", "inject-java: b", "pod false"),
            ("inject-java: ' '", "inject-java: 'true'", "namespace true"),
            (automatic, "inject-java: 'false'", "namespace false"),
            (automatic, "", "pod true"),
        ] {
            let admitted = TestCluster::new().with_namespace(on_namespace, "").admit(app_pod(on_pod, ""));
            let by = &admitted.plan.decisions[0].requested_by;
            assert_eq!(format!("{} {}", by.on, by.value), expected, "{on_pod} | {on_namespace}");
        }
    }

    #[test]
    fn misspelt_and_misplaced_annotations_are_noted() {
        let mut pod = app_pod("inject-jav: 'true'", "");
        pod["metadata"]["labels"][keys::INJECT_SIDECAR] = "true".into();
        let admitted = TestCluster::new().with_namespace("inject-pyton: 'true'", "").admit(pod);
        let codes: Vec<NoteCode> = admitted.plan.notes.iter().map(|note| note.code).collect();
        assert_eq!(codes, [NoteCode::MisspeltAnnotation, NoteCode::MisspeltAnnotation, NoteCode::MisplacedAnnotation]);
        assert!(admitted.plan.notes[1].message.starts_with("the namespace's annotation"));
    }
}
