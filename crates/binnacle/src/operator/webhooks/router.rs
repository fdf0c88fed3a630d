//! Gives each request to its webhook: a small one at once, and large ones in turn, which bounds the memory for parsing.

use std::sync::Arc;
use std::time::Duration;

use binnacle_daemon::heavy;
use binnacle_daemon::server::{Handler, Request, Response, respond, text};
use http::{Method, StatusCode};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::timeout;

use super::review::{Reply, Review};
use super::route::{Phase, Route, Webhook};
use super::size::check_size;
use super::state::State;
use super::{pod, policy, teams};
use crate::operator::relay::Relay;
use crate::operator::{auto_annotation, resource_webhooks};
use crate::well_known::{POD_PATH, REVIEW_PATH};

/// How long a large pod waits for its turn. With its lookups, it must still be answered in 3 s.
const POD_TURN_TIMEOUT: Duration = Duration::from_millis(700);
/// How long any other large request waits for its turn.
const RESOURCE_TURN_TIMEOUT: Duration = Duration::from_secs(4);
/// The most InstrumentationReviews that are being answered or wait for their turn.
const MAX_REVIEWS: usize = 12;
/// The largest of them. Together they leave room in the server's memory for the bodies of large pods.
const MAX_REVIEW_BYTES: usize = 2 << 20;

/// The handler of the webhooks' port.
pub struct Router {
    state: Arc<State>,
    /// Held while a large pod is answered.
    large_pod: Mutex<()>,
    /// Held while any other large request is answered.
    large_resource: Arc<Mutex<()>>,
    /// Held while an InstrumentationReview of any size is answered.
    review: Arc<Mutex<()>>,
    review_slots: Semaphore,
    /// It is no webhook, and shares the port for the sake of its Service and certificate.
    relay: Option<Relay>,
}

impl Router {
    /// A router whose webhooks share `state`.
    pub fn new(state: State, relay: Option<Relay>) -> Self {
        Self {
            state: Arc::new(state),
            large_pod: Mutex::default(),
            large_resource: Arc::default(),
            review: Arc::default(),
            review_slots: Semaphore::new(MAX_REVIEWS),
            relay,
        }
    }

    /// Only a part of a pod is parsed, and its lookups may need the thread for heavy work, so it stays off that thread.
    async fn answer_large_pod(&self, request: Request) -> Response {
        let Ok(_turn) = timeout(POD_TURN_TIMEOUT, self.large_pod.lock()).await else { return busy() };
        answer(&self.state, &request).await
    }

    /// Any viewer of a namespace can send reviews, so they have a short queue of their own, off the threads for pods.
    async fn answer_review(&self, request: Request) -> Response {
        if request.body().len() > MAX_REVIEW_BYTES {
            return text(StatusCode::PAYLOAD_TOO_LARGE, "the review is too large");
        }
        let Ok(_slot) = self.review_slots.try_acquire() else { return busy() };
        self.answer_in_turn(&self.review, request).await
    }

    /// Answers on the thread for heavy work, once no other request holds `turn`.
    async fn answer_in_turn(&self, turn: &Arc<Mutex<()>>, request: Request) -> Response {
        let Ok(turn) = timeout(RESOURCE_TURN_TIMEOUT, turn.clone().lock_owned()).await else { return busy() };
        let state = self.state.clone();
        heavy::drive(async move {
            // The turn lasts as long as the work, even if the caller hangs up.
            let _turn = turn;
            answer(&state, &request).await
        })
        .await
    }
}

impl Handler for Router {
    async fn handle(&self, request: Request) -> Response {
        if let Some(relay) = self.relay.as_ref().filter(|_| Relay::serves(request.uri().path())) {
            relay.answer(request).await
        } else if request.uri().path() == REVIEW_PATH {
            self.answer_review(request).await
        } else if request.body().len() <= heavy::LARGE_BYTES {
            answer(&self.state, &request).await
        } else if request.uri().path() == POD_PATH {
            self.answer_large_pod(request).await
        } else {
            self.answer_in_turn(&self.large_resource, request).await
        }
    }
}

fn busy() -> Response {
    text(StatusCode::SERVICE_UNAVAILABLE, "too many large requests at once")
}

async fn answer(state: &State, request: &Request) -> Response {
    let Some(route) = Route::of(request.uri().path()) else {
        return text(StatusCode::NOT_FOUND, "no webhook has this path");
    };
    if request.method() != Method::POST {
        return text(StatusCode::METHOD_NOT_ALLOWED, "a webhook takes POST");
    }
    let answer = match route {
        Route::Admission(webhook) => admit(state, webhook, request.body()).await,
        Route::Conversion => resource_webhooks::convert(request.body()),
    };
    match answer {
        Ok(body) => respond(StatusCode::OK, "application/json", body),
        Err(error) => text(StatusCode::BAD_REQUEST, format!("the body is not a review that can be read: {error}")),
    }
}

async fn admit(state: &State, webhook: Webhook, body: &[u8]) -> serde_json::Result<Vec<u8>> {
    let review = Review::parse(body)?;
    let State { api, settings, .. } = state;
    let reply = match webhook {
        Webhook::Pod => pod::admit(state, &review).await,
        Webhook::Policy => policy::admit(&review, settings)?,
        Webhook::Teams => teams::admit(state, &review).await,
        Webhook::AutoAnnotation => {
            for object in [review.object, review.old_object].into_iter().flatten() {
                check_size(object)?;
            }
            auto_annotation::admit(api, settings, &review).await
        }
        Webhook::Resource(Phase::Mutate, kind) => resource_webhooks::mutate(kind, &review, settings),
        Webhook::Resource(Phase::Validate, kind) => resource_webhooks::validate(kind, &review, api, settings).await,
        Webhook::Probe(phase) => {
            state.probes.record(phase);
            Reply::default()
        }
    };
    Ok(review.answer(&reply))
}
