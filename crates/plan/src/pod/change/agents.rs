//! Language agents. Seven languages are three mechanisms: a copied agent, a Go sidecar and a web server module.
//!
//! Each also sets the variables that every SDK reads, which is all that SDK-only injection does.

mod copied;
mod go;
mod job;
mod layout;
mod loader;
mod other_agent;
mod preloaded;
mod protocol;
mod resource_attributes;
mod runtimes;
mod sdk;
mod tls;
mod web_server;

use binnacle_api::{Language, Reason};

pub use self::job::Job;
use crate::pod::model::{Applied, Draft, Place, Refusal, refuse};

/// Adds one language's agent for one container.
pub fn add_agent<'a>(job: &Job<'_, 'a>, draft: &mut Draft<'a>) -> Result<Applied, Refusal> {
    if matches!(job.place, Place::Init(_)) && !supports_init_containers(job.language) {
        let message = format!("{} cannot instrument an init container", job.language.name());
        return refuse(Reason::UnsupportedTarget, message);
    }
    // An application with an agent of its own is what SDK-only injection is for.
    if job.language != Language::Sdk {
        other_agent::check(job, draft)?;
    }
    match job.language {
        Language::Java => copied::inject(job, draft, &runtimes::JAVA),
        Language::Nodejs => copied::inject(job, draft, &runtimes::NODEJS),
        Language::Python => copied::inject(job, draft, &runtimes::PYTHON),
        Language::Dotnet => copied::inject(job, draft, &runtimes::DOTNET),
        Language::Go => go::inject(job, draft),
        Language::ApacheHttpd | Language::Nginx => web_server::inject(job, draft),
        Language::Sdk => sdk::inject(job, draft),
    }
}

/// Whether a language's agent can instrument an init container.
fn supports_init_containers(language: Language) -> bool {
    match language {
        Language::Java | Language::Nodejs | Language::Python | Language::Dotnet | Language::Sdk => true,
        Language::Go | Language::ApacheHttpd | Language::Nginx => false,
    }
}
