//! Takes a profile, and what it is compared with, from the nodes' histories.

use anyhow::{Error, Result, bail, ensure};
use binnacle_api::json::Lenient;
use binnacle_api::moment::{self, Moment, Window};
use binnacle_daemon::api::Api;
use binnacle_profile::{Event, Profile};
use k8s_openapi::jiff::Zoned;

use super::scope::Scope;
use crate::commands::agents::Agents;
use crate::commands::past::{self, Past, only_revision, revisions};
use crate::output::report;
use crate::well_known::REPLICA_SETS;

/// The annotation in which a Deployment numbers its ReplicaSets, as `kubectl rollout history` shows them.
const REVISION_NUMBER: &str = "deployment.kubernetes.io/revision";

// A doc comment here would become the command's help.
#[derive(clap::Args)]
#[command(next_help_heading = "From the history")]
pub struct EarlierFlags {
    #[arg(long, value_name = "TIME", help = format!("Read the history from this time, given {}", moment::HELP))]
    since: Option<Moment>,
    /// The end of that time [default: now]
    #[arg(long, value_name = "TIME", requires = "since")]
    until: Option<Moment>,
    /// Only this revision: latest, previous, a Deployment's number for it, or its pods' hash [default: with --base-revision latest, else all]
    #[arg(long, value_name = "REVISION", requires = "since")]
    revision: Option<String>,
    /// Show the difference from the time that starts here
    #[arg(long, value_name = "TIME", requires = "since")]
    base_since: Option<Moment>,
    /// The end of that time [default: --since]
    #[arg(long, value_name = "TIME", requires = "base_since")]
    base_until: Option<Moment>,
    /// Show the difference from this revision
    #[arg(long, value_name = "REVISION", requires = "since")]
    base_revision: Option<String>,
}

/// The times that the flags name.
pub struct Times {
    now: Zoned,
    window: Window,
    base: Option<Window>,
}

/// What the histories had.
pub struct Found {
    pub title: String,
    pub profile: Profile,
    pub base: Option<Profile>,
    pub lacks_nodes: bool,
}

impl EarlierFlags {
    /// The times, if the history is asked for.
    pub fn times(&self) -> Result<Option<Times>> {
        let Some(since) = self.since else { return Ok(None) };
        let now = Zoned::now();
        let window = Window::new(since, self.until, &now).map_err(Error::msg)?;
        let base =
            self.base_since.map(|since| window.base(since, self.base_until, &now)).transpose().map_err(Error::msg)?;
        Ok(Some(Times { now, window, base }))
    }

    /// Asks the agents.
    pub async fn fetch(&self, times: &Times, scope: &Scope, event: Event, agents: &Agents, api: &Api) -> Result<Found> {
        let mut lacks_nodes = false;
        let mut profile_of = async |window: Window| {
            let past = fetch_window(window, scope, event, agents).await?;
            lacks_nodes |= past.lacks_nodes;
            ensure!(
                !past.nodes.is_empty(),
                "the history has no samples of {scope} from {}; check the names and the times",
                window.in_words(&times.now)
            );
            Ok(past.history.profile.as_event(event))
        };
        let mut profile = profile_of(times.window).await?;
        let mut base = match times.base {
            Some(window) => Some(profile_of(window).await?),
            None => self.base_revision.as_ref().map(|_| profile.clone()),
        };

        let known = revisions([&profile].into_iter().chain(&base));
        let mut title = format!("{scope}, {}", times.window.in_words(&times.now));
        if let Some(wanted) = self.revision.as_deref().or(self.base_revision.as_ref().map(|_| "latest")) {
            title += &format!(", revision {}", narrow(&mut profile, wanted, &known, scope, api).await?);
        }
        if let Some(window) = times.base {
            title += &format!(", against {}", window.in_words(&times.now));
        }
        if let (Some(wanted), Some(base)) = (&self.base_revision, &mut base) {
            title += &format!(", against revision {}", narrow(base, wanted, &known, scope, api).await?);
        }
        Ok(Found { title, profile, base, lacks_nodes })
    }
}

async fn fetch_window(window: Window, scope: &Scope, event: Event, agents: &Agents) -> Result<Past> {
    let (nodes, workload) = match scope {
        Scope::Workload { kind, name, .. } => (&agents.nodes[..], Some(format!("{}/{name}", kind.name))),
        Scope::Node { name, .. } => (std::slice::from_ref(name), None),
    };
    let query = past::query(window, scope.namespace(), workload.as_deref(), event);
    let past = Past::fetch(agents, nodes, &query).await?;
    past.gaps.iter().for_each(|gap| report("warning", gap));
    Ok(past)
}

/// Leaves a profile with one revision's samples, and gives that revision's hash. `known` has the newest first.
async fn narrow(profile: &mut Profile, wanted: &str, known: &[String], scope: &Scope, api: &Api) -> Result<String> {
    let hash = match wanted {
        "latest" => known.first().cloned(),
        "previous" => known.get(1).cloned(),
        _ if known.iter().any(|hash| hash == wanted) => Some(wanted.into()),
        _ => hash_of_number(wanted, scope, api).await?,
    };
    *profile = only_revision(profile, hash.as_deref().unwrap_or_default());
    match hash {
        Some(hash) if !profile.samples.is_empty() => Ok(hash),
        _ => bail!(
            "that time has no samples of revision {wanted}; go further back, or name one of these, the newest first: {}",
            known.join(", ")
        ),
    }
}

async fn hash_of_number(number: &str, scope: &Scope, api: &Api) -> Result<Option<String>> {
    let Scope::Workload { namespace, name, .. } = scope else { return Ok(None) };
    let sets = api.list(&REPLICA_SETS.path(namespace, ""), "").await?;
    let mut all = sets.iter().map(|set| &set["metadata"]);
    let found =
        all.find(|set| set["ownerReferences"][0]["name"] == *name && set["annotations"][REVISION_NUMBER] == number);
    Ok(found.map(|set| set["labels"]["pod-template-hash"].text().into()))
}
