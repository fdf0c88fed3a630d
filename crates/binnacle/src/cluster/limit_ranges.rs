//! Completes the validation of a resource with its namespace's LimitRanges.

use binnacle_api::schema::Findings;
use binnacle_daemon::api::{self, Api};
use binnacle_plan::admission::autoscaler;

use crate::well_known::LIMIT_RANGES;

/// Drops the errors about requests that an autoscaler needs, where a LimitRange of the namespace supplies them.
///
/// If the LimitRanges cannot be read, those errors stand. Their remedy works either way, so a caller may go on.
pub async fn excuse_defaulted_requests(api: &Api, namespace: &str, findings: &mut Findings) -> Result<(), api::Error> {
    if autoscaler::reports_missing_request(findings) {
        let ranges = api.list(&LIMIT_RANGES.path(namespace, ""), "").await?;
        autoscaler::excuse_defaulted(findings, &ranges);
    }
    Ok(())
}
