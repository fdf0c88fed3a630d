//! Reads the start of containers' logs, within bounds that keep a survey quick where logs cannot be had.

use std::collections::BTreeSet;
use std::time::Duration;

use binnacle_daemon::api::{Api, encode};
use binnacle_plan::fleet::{PreloadedPod, Verdicts};
use futures::AsyncReadExt;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::well_known::PODS;

/// How much of a log is read.
const MAX_BYTES: u64 = 64 << 10;
/// The most containers of one pod whose logs are read.
const MAX_CONTAINERS: usize = 8;
/// After this many namespaces and nodes have failed, the rest are taken to be the same.
const MAX_OBSTACLES: usize = 16;
/// How long one log may take.
const TIMEOUT: Duration = Duration::from_secs(3);
/// How long after its start a survey goes on reading logs.
const MAX_DURATION: Duration = Duration::from_secs(60);

/// The logs of one survey.
pub struct Logs {
    api: Api,
    deadline: Instant,
    failures: Mutex<Failures>,
}

/// The logs that were not read.
#[derive(Default)]
struct Failures {
    workloads: usize,
    first_cause: Option<String>,
    obstacles: BTreeSet<Obstacle>,
}

/// A place where a log could not be read, and where no other is tried.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    /// The user may not read logs here.
    Namespace(String),
    /// Its kubelet does not answer.
    Node(String),
}

/// Why one log was not read.
struct Unread {
    cause: String,
    /// The HTTP status, if the API server answered.
    code: Option<u16>,
}

impl Logs {
    /// A reader whose time starts now.
    pub fn new(api: &Api) -> Self {
        Self { api: api.clone(), deadline: Instant::now() + MAX_DURATION, failures: Mutex::default() }
    }

    /// Adds the verdicts in a pod's logs to those of its workload.
    pub async fn read(&self, namespace: &str, pod: &PreloadedPod, verdicts: &mut Verdicts) {
        let (in_namespace, on_node) = (Obstacle::Namespace(namespace.into()), Obstacle::Node(pod.node.clone()));
        if self.failures.lock().rule_out(&in_namespace, &on_node) {
            self.failures.lock().workloads += 1;
            return;
        }
        for container in pod.started.iter().take(MAX_CONTAINERS) {
            let path = PODS.path(namespace, &pod.name);
            match self
                .start_of(format!("{path}/log?container={}&limitBytes={MAX_BYTES}", encode(&container.name)))
                .await
            {
                Ok(log) => verdicts.add_log(container, &log),
                Err(Unread { cause, code }) => {
                    let obstacle = match code {
                        Some(401 | 403) => Some(in_namespace),
                        // The pod or its container has gone meanwhile.
                        Some(400 | 404) => None,
                        _ => Some(on_node),
                    };
                    return self.failures.lock().add(cause, obstacle);
                }
            }
        }
    }

    /// The one warning for all the logs that were not read, if there were any.
    pub fn warning(&self) -> Option<String> {
        let Failures { workloads, first_cause, .. } = &*self.failures.lock();
        let cause = first_cause.as_ref()?;
        let plural = if *workloads == 1 { "" } else { "s" };
        Some(format!(
            "the logs of {workloads} workload{plural} were not read, so an agent may have stood down unseen: {cause}"
        ))
    }

    async fn start_of(&self, path: String) -> Result<String, Unread> {
        if Instant::now() >= self.deadline {
            return Err(Unread::because(format_args!("{} s did not suffice for all", MAX_DURATION.as_secs())));
        }
        let read = async {
            let request = http::Request::get(path).body(Vec::new()).map_err(Unread::because)?;
            let stream = self.api.client().request_stream(request).await.map_err(|error| match error {
                kube::Error::Api(status) => Unread { cause: status.message, code: Some(status.code) },
                other => Unread::because(other),
            })?;
            let mut bytes = Vec::new();
            std::pin::pin!(stream.take(MAX_BYTES)).read_to_end(&mut bytes).await.map_err(Unread::because)?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let timed_out = |_| Unread::because(format_args!("no answer in {} s", TIMEOUT.as_secs()));
        timeout(TIMEOUT, read).await.map_err(timed_out)?
    }
}

impl Unread {
    fn because(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), code: None }
    }
}

impl Failures {
    /// Whether a log in this namespace and on this node is not worth asking for.
    fn rule_out(&self, namespace: &Obstacle, node: &Obstacle) -> bool {
        self.obstacles.len() >= MAX_OBSTACLES || self.obstacles.contains(namespace) || self.obstacles.contains(node)
    }

    fn add(&mut self, cause: String, obstacle: Option<Obstacle>) {
        self.workloads += 1;
        self.first_cause.get_or_insert(cause);
        self.obstacles.extend(obstacle);
    }
}
