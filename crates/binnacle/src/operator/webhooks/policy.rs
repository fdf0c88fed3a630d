//! The webhook for InstrumentationPolicies. Their CRD refuses what is malformed, so this one only warns.

use binnacle_plan::Settings;
use binnacle_plan::admission::policy::unmet_need;

use super::review::{Reply, Review};
use super::size::check_size;

/// Admits a policy, with a warning if it needs something that is not enabled.
pub fn admit(review: &Review<'_>, settings: &Settings) -> serde_json::Result<Reply> {
    let Some(object) = review.object else { return Ok(Reply::default()) };
    let policy = serde_json::from_str(check_size(object)?)?;
    Ok(Reply { warnings: Vec::from_iter(unmet_need(&policy, settings.inventory)), ..Reply::default() })
}
