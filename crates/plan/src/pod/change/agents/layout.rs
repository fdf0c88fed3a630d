//! Where a copied agent's files are in a pod, and which container puts them there.

use binnacle_api::Language;

use super::job::Job;
use crate::pod::model::names::AGENT;

/// The names and folders of one language's agent, for one container.
pub struct Layout {
    /// The name of the init container that copies the agent. The volume gets the same, if that is free.
    pub copier: String,
    /// The volume's folder in the containers that fill it.
    pub folder: String,
    /// The volume's folder in the application's container.
    pub mount: String,
}

impl Layout {
    /// The layout for a job. It is the OpenTelemetry Operator's.
    pub fn of(job: &Job<'_, '_>) -> Self {
        let language = job.language.name();
        let folder = format!("/otel-auto-instrumentation-{language}");
        let mount =
            if job.language == Language::Java { format!("{folder}-{}", job.target.name) } else { folder.clone() };
        Self { copier: format!("{AGENT}-{language}"), folder, mount }
    }
}
