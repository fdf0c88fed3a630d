//! Asks the operator through InstrumentationReviews. Pods that are asked about at the same time share one.

use std::collections::VecDeque;

use binnacle_api::{policy, review};
use binnacle_daemon::api::{Api, Resource};
use binnacle_plan::review::{Answer, Context, MAX_PODS, PodAnswer, PodQuestion, Question, VERSION};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::oneshot::{self};

/// InstrumentationReviews.
pub const REVIEWS: Resource<'_> = Resource::new(policy::API_VERSION, review::PLURAL);
/// How much text of pods goes into one review, unless its first pod alone has more.
const BATCH_BYTES: usize = 256 << 10;

/// Why the operator gave no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unanswered {
    /// The namespace is not the operator's business.
    #[error("namespace {0} is outside the operator's scope")]
    OutOfScope(String),
    /// The user may not ask, or the operator is down or has refused.
    #[error("{0}")]
    Failed(String),
}

/// One user's way of asking the operator.
pub struct Reviewer {
    api: Api,
    /// Where the reviews are created.
    namespace: String,
    all_namespaces: bool,
    /// The questions that are yet to be sent. Each has a caller who waits, and that bounds them.
    waiting: Mutex<VecDeque<Waiting>>,
    /// Held by the caller who is sending a review.
    turn: tokio::sync::Mutex<()>,
}

struct Waiting {
    question: PodQuestion,
    reply: oneshot::Sender<Result<PodAnswer, Unanswered>>,
}

impl Reviewer {
    /// A reviewer that creates its reviews in `namespace`. They are about that one, or about all.
    pub fn new(api: &Api, namespace: &str, all_namespaces: bool) -> Self {
        let (api, namespace) = (api.dry_run(), namespace.into());
        Self { api, namespace, all_namespaces, waiting: Mutex::default(), turn: tokio::sync::Mutex::default() }
    }

    /// Asks for the settings and the holds.
    pub async fn context(&self) -> Result<Context, Unanswered> {
        match self.send(Vec::new()).await? {
            Answer::Context(context) => Ok(*context),
            _ => Err(misfit()),
        }
    }

    /// Asks about one pod.
    pub async fn ask(&self, question: PodQuestion) -> Result<PodAnswer, Unanswered> {
        let (reply, mut answer) = oneshot::channel();
        self.waiting.lock().push_back(Waiting { question, reply });
        let _turn = self.turn.lock().await;
        // An earlier caller may have taken this question along.
        loop {
            match answer.try_recv() {
                Ok(answer) => return answer,
                Err(TryRecvError::Empty) => self.send_batch(self.next_batch()).await,
                Err(TryRecvError::Closed) => return Err(Unanswered::Failed("the review was cancelled".into())),
            }
        }
    }

    /// Takes the oldest questions that fit into one review. There are none only if none waits.
    fn next_batch(&self) -> Vec<Waiting> {
        let mut waiting = self.waiting.lock();
        let mut batch = Vec::new();
        let mut bytes = 0;
        while let Some(next) = waiting.front() {
            bytes += next.question.pod.len();
            if batch.len() == MAX_PODS || (bytes > BATCH_BYTES && !batch.is_empty()) {
                break;
            }
            batch.extend(waiting.pop_front());
        }
        batch
    }

    /// Sends a review, and hands each caller its answer. One that has stopped waiting needs none.
    async fn send_batch(&self, batch: Vec<Waiting>) {
        let (questions, replies): (Vec<_>, Vec<_>) = batch.into_iter().map(|each| (each.question, each.reply)).unzip();
        let mut answers = match self.send(questions).await {
            Ok(Answer::Pods(answers)) => Ok(answers.into_iter()),
            Ok(_) => Err(misfit()),
            Err(unanswered) => Err(unanswered),
        };
        for reply in replies {
            drop(reply.send(match &mut answers {
                Ok(answers) => answers.next().ok_or_else(misfit),
                Err(unanswered) => Err(unanswered.clone()),
            }));
        }
    }

    async fn send(&self, pods: Vec<PodQuestion>) -> Result<Answer, Unanswered> {
        let object = json!({
            "apiVersion": policy::API_VERSION,
            "kind": review::KIND,
            "metadata": {"generateName": "review-"},
            "spec": Question { version: VERSION, all_namespaces: self.all_namespaces, pods },
        });
        let reviewed = self.api.create(&REVIEWS.path(&self.namespace, ""), &object).await;
        let reviewed = reviewed.map_err(|error| Unanswered::Failed(error.cause))?;
        match Option::deserialize(&reviewed["status"]) {
            Ok(Some(Answer::OutOfScope {})) => Err(Unanswered::OutOfScope(self.namespace.clone())),
            Ok(Some(answer)) => Ok(answer),
            Ok(None) => Err(Unanswered::Failed("no operator is registered, so binnacle may not be running".into())),
            Err(error) => Err(Unanswered::Failed(format!("use the command of the operator's release: {error}"))),
        }
    }
}

fn misfit() -> Unanswered {
    Unanswered::Failed("its answer does not fit the question".into())
}
