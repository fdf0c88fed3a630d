//! A namespace's LimitRanges: the defaults that they give, and the bounds that they set.

use binnacle_api::json::Lenient;
use binnacle_api::quantity::millis;
use serde_json::Value;

use super::amount::{Amount, unit};

const RATIO: &str = "maxLimitRequestRatio";

/// The items of all LimitRanges of a namespace.
pub struct LimitRanges(Vec<Value>);

impl LimitRanges {
    pub fn new(items: Vec<Value>) -> Self {
        Self(items)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of_type<'s>(&'s self, kind: &'s str) -> impl Iterator<Item = &'s Value> {
        self.0.iter().filter(move |range| range["type"] == kind)
    }

    /// The resources that they give a container by default.
    pub fn defaulted_names(&self) -> impl Iterator<Item = &str> {
        let amounts = self.of_type("Container").flat_map(|range| range.fields().flat_map(|(_, each)| each.fields()));
        amounts.map(|(name, _)| name.as_str())
    }

    /// A container's amount after the API server's defaulting and the LimitRanges'.
    pub fn effective(&self, name: &str, written: Amount) -> Amount {
        // The API server fills a missing default from the keys after it, which a file of manifests has not been through.
        let default = |keys: &[&str]| {
            self.of_type("Container").find_map(|range| keys.iter().find_map(|key| millis(&range[key][name])))
        };
        Amount {
            request: written
                .request
                .or(written.limit)
                .or_else(|| default(&["defaultRequest", "default", "max", "min"])),
            limit: written.limit.or_else(|| default(&["default", "max"])),
        }
    }

    /// Moves an amount just far enough to meet the bounds for each container. What `fixed` sets stays as it is.
    pub fn bring_within(&self, name: &str, written: Amount, fixed: Amount) -> Amount {
        let before = self.effective(name, written);
        let Amount { mut request, mut limit } = before;
        for range in self.of_type("Container") {
            let [min, max, ratio] = ["min", "max", RATIO].map(|key| millis(&range[key][name]));
            // The API server compares in floating point, where a ratio such as 1.1 can just miss its own bound.
            let ratio = ratio.map(|ratio| if ratio.is_multiple_of(1000) { ratio } else { ratio - 1 }.max(1000));
            if fixed.limit.is_none()
                && let Some(limit) = &mut limit
            {
                let by_ratio = fixed.request.zip(ratio).map(|(request, ratio)| request.saturating_mul(ratio) / 1000);
                let by_ratio = by_ratio.map(|most| most - most % unit(name));
                let lowered = [max, by_ratio].into_iter().flatten().fold(*limit, u128::min);
                *limit = [min, fixed.request].into_iter().flatten().fold(lowered, u128::max);
            }
            if fixed.request.is_none() {
                let by_ratio = limit.zip(ratio).map(|(limit, ratio)| (limit * 1000).div_ceil(ratio));
                request = request.max(min).max(by_ratio.map(|least| least.next_multiple_of(unit(name))));
                if limit.is_some() {
                    request = request.min(limit);
                }
            }
        }
        let after = Amount { request, limit };
        if after == before { written } else { after }
    }

    /// The first bound that a container with the effective amount `own` breaks, in a pod that takes `total`.
    pub fn breach(&self, name: &str, own: Amount, total: Amount) -> Option<String> {
        if own.limit.is_some() && own.request > own.limit {
            return Some(format!("the {name} request would be above the LimitRange's default limit"));
        }
        for (kind, amount) in [("Container", own), ("Pod", total)] {
            for range in self.of_type(kind) {
                if let Some(key) = broken_bound(range, name, amount) {
                    return Some(format!(
                        "{name} would break a LimitRange's {key} of {} for each {kind}",
                        range[key][name]
                    ));
                }
            }
        }
        None
    }
}

fn broken_bound(range: &Value, name: &str, Amount { request, limit }: Amount) -> Option<&'static str> {
    if let Some(min) = millis(&range["min"][name])
        && (request.is_none_or(|request| request < min) || limit.is_some_and(|limit| limit < min))
    {
        return Some("min");
    }
    if let Some(max) = millis(&range["max"][name])
        && (limit.is_none_or(|limit| limit > max) || request.is_some_and(|request| request > max))
    {
        return Some("max");
    }
    let ratio = millis(&range[RATIO][name])?;
    match (request, limit) {
        (Some(request), Some(limit)) if limit > 0 && limit * 1000 <= request.saturating_mul(ratio) => None,
        _ => Some(RATIO),
    }
}
