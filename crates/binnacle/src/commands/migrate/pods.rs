//! Whether instrumented pods would get from binnacle what they have now.

use std::sync::Arc;

use anyhow::Result;
use binnacle_daemon::api::Api;
use binnacle_plan::Settings;
use binnacle_plan::fleet::State;
use futures::{StreamExt, TryStreamExt, stream};

use crate::cluster::survey::{Row, Survey};
use crate::commands::findings::Topic;

const COMPARISONS_AT_ONCE: usize = 16;

/// Reports each workload whose pods would be refused, or would differ after their next restart.
pub async fn check(api: &Api, settings: &Arc<Settings>, topic: &mut Topic) -> Result<String> {
    // The preload library passes the same values on under other names, which would all show as differences.
    let settings = Arc::new(Settings { preload_image: String::new(), ..Settings::clone(settings) });
    let survey = Survey::new(api, &settings);
    let mut rows = Vec::from_iter(survey.rows(None).await?.into_iter().flat_map(Row::into_templates));
    rows.retain(|row| row.state != State::Unselected);
    let changes = stream::iter(&rows).map(|row| survey.changes(row)).buffered(COMPARISONS_AT_ONCE);
    for (row, changes) in rows.iter().zip(changes.try_collect::<Vec<_>>().await?) {
        let id = &row.id;
        let changes = changes.unwrap_or_default();
        let explain = format!("`binnacle explain {} -n {}`", id.kubectl_name(), id.namespace);
        let listed = changes.behaviour.join("; ");
        match row.state {
            State::Refused | State::Withheld => {
                topic.fault(format_args!("{id} would be refused: {}", row.detail), format_args!("see {explain}"))
            }
            _ if !listed.is_empty() => topic.fault(
                format_args!("{id} would differ at its next restart: {listed}"),
                format_args!("see {explain}; if its pods predate a change, restart it and check again"),
            ),
            State::Current | State::Failing | State::StoodDown => {}
            _ => topic.fault(
                format_args!("{id} would differ at its next restart: {}", row.detail),
                format_args!("see {explain}"),
            ),
        }
        if !changes.sizing.is_empty() {
            topic.warn(
                format_args!("{id} would get other {}", changes.sizing.join("; ")),
                "nothing, if the pod is to keep its QoS class and Pod Security level; otherwise set them on the Instrumentation or collector",
            );
        }
    }
    Ok(format!("all {} instrumented workloads would get the same", rows.len()))
}
