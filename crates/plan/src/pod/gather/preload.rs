//! Whether a pod's agent is loaded by the preload library, or by variables in the pod's spec.

use binnacle_api::{Language, NoteCode, keys};

use super::context::Context;
use crate::pod::model::{Note, Refusal};

/// Whether one language's agent gets the preload library in a pod.
pub enum Preload<'a> {
    /// It does, from this image.
    From(&'a str),
    /// There is no image, the pod opts out, or the library does not load this language's agent.
    Off,
    /// The pod may run where the image cannot, as the note says.
    Unusable(Note),
}

impl<'a> Preload<'a> {
    /// Decides it. It refuses if the annotation is invalid, or if the nodes cannot be read.
    pub fn of(context: &Context<'a>, language: Language) -> Result<Self, Refusal> {
        let image = &context.settings.preload_image;
        if image.is_empty() || !is_loaded_by_library(language) || context.switch(keys::PRELOAD)? == Some(false) {
            return Ok(Self::Off);
        }
        let Some(where_it_runs) = other_nodes(context)? else { return Ok(Self::From(image)) };
        let message = format!(
            "the preload library is for {}, and {where_it_runs}; so the agent's variables are set in the pod's spec",
            context.settings.preload_architectures.join(", ")
        );
        Ok(Self::Unusable(Note::new(NoteCode::PreloadNotUsed, message)))
    }

    /// The image, if the library is used.
    pub fn image(&self) -> Option<&'a str> {
        if let Self::From(image) = self { Some(image) } else { None }
    }
}

/// Whether the preload library serves a language.
pub fn is_loaded_by_library(language: Language) -> bool {
    match language {
        Language::Java | Language::Nodejs | Language::Python | Language::Dotnet => true,
        Language::Go | Language::ApacheHttpd | Language::Nginx | Language::Sdk => false,
    }
}

/// Says why the pod could land on a node whose architecture the image lacks, if it could.
fn other_nodes(context: &Context<'_>) -> Result<Option<String>, Refusal> {
    let (pod, ours) = (context.pod, &context.settings.preload_architectures);
    // An autoscaler may start such a node for this very pod, so it does not matter whether one exists.
    if ours.iter().all(|architecture| pod.avoids_architecture(architecture)) {
        return Ok(Some("the pod is for other nodes".into()));
    }
    let is_ours = |architecture: &str| ours.iter().any(|each| each == architecture);
    let in_cluster = context.facts.architectures()?;
    let other = in_cluster.iter().filter(|each| !is_ours(each) && !pod.avoids_architecture(each)).min();
    Ok(other.map(|other| format!("the pod may run on the cluster's {other} nodes")))
}

#[cfg(test)]
mod tests {
    use binnacle_api::Reason;

    use super::*;
    use crate::pod::facts::Kind;
    use crate::pod::tests::{TestCluster, app_pod, pod};

    #[test]
    fn an_annotation_of_the_pod_or_its_namespace_turns_the_library_off() {
        for (on_namespace, on_pod, reason, has_library) in [
            ("", "", Reason::Injected, true),
            ("", "False", Reason::Injected, false),
            ("false", "", Reason::Injected, false),
            ("false", "true", Reason::Injected, true),
            ("", "never", Reason::InvalidAnnotation, false),
        ] {
            let cluster = TestCluster::with_instrumentation("")
                .with_preload()
                .with_namespace(&format!("binnacle.dev/preload: '{on_namespace}'"), "");
            let admitted =
                cluster.admit(app_pod(&format!("inject-java: 'true', binnacle.dev/preload: '{on_pod}'"), ""));
            assert_eq!((admitted.reason(), admitted.variable("LD_PRELOAD").is_some()), (reason, has_library));
            assert!(!admitted.has_note(NoteCode::PreloadNotUsed));
        }
    }

    #[test]
    fn a_pod_that_may_land_on_another_architecture_goes_without_it() {
        let arm = "kubernetes.io/arch: arm64, kubernetes.io/os: linux";
        for (node, selector, has_library) in [
            ("kubernetes.io/arch: amd64", "", true),
            ("kubernetes.io/arch: amd64", "kubernetes.io/arch: arm64", false),
            (arm, "", false),
            (arm, "kubernetes.io/arch: amd64", true),
            ("kubernetes.io/arch: arm64, kubernetes.io/os: windows", "", true),
            ("", "", true),
        ] {
            let cluster = TestCluster::with_instrumentation("").with_preload();
            let cluster = cluster.with(Kind::Node, "node", &format!("metadata: {{labels: {{{node}}}}}"));
            let spec = format!("containers: [{{name: app, image: app}}], nodeSelector: {{{selector}}}");
            let admitted = cluster.admit(pod("inject-java: 'true'", &spec));
            assert_eq!(admitted.reason(), Reason::Injected);
            assert_eq!(admitted.variable("LD_PRELOAD").is_some(), has_library, "{node} | {selector}");
            assert_eq!(admitted.variable("JAVA_TOOL_OPTIONS").is_none(), has_library, "{node} | {selector}");
            assert_eq!(admitted.has_note(NoteCode::PreloadNotUsed), !has_library, "{node} | {selector}");
        }
    }
}
