//! A named language that the inventory contradicts.

use binnacle_api::{Reason, keys};

use super::context::Context;
use crate::pod::model::{ContainerRequest, Decision, Request, Sighting};
use crate::pod::select;

/// The finding which shows that a container does not run the language that is asked for, if there is one.
pub fn of<'t>(target: &'t ContainerRequest<'_>) -> Option<&'t Sighting> {
    let conclusive = target.sighting.as_deref().filter(|sighting| sighting.is_conclusive());
    conclusive.filter(|sighting| !select::may_run(&sighting.finding, target.language))
}

/// The decision that keeps a language from a container which does not run it, or `None` if it may go on.
///
/// `is_served` tells whether the container gets another language that it may run.
pub fn decide(
    context: &Context<'_>,
    request: &Request<'_>,
    target: &ContainerRequest<'_>,
    is_served: bool,
) -> Option<Decision> {
    let message = format!("the container runs {}", of(target)?);
    let decision = match context.switch(keys::ALLOW_LANGUAGE_MISMATCH) {
        Ok(Some(true)) => return None,
        Err(refusal) => request.refuse(&refusal),
        // Whoever lists several languages for one container expects only one of them to be right.
        Ok(_) if is_served && request.shares_container => {
            Decision { remedy: None, ..request.skip(Reason::LanguageMismatch, message) }
        }
        Ok(_) => request.decide(Reason::LanguageMismatch, message),
    };
    Some(decision.for_container(target.container, target.sighting.clone()))
}
