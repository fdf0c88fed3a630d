//! A namespace's LimitRanges: the defaults that they give, and the bounds that they set.

use binnacle_api::json::Lenient;
use binnacle_api::quantity::millis;
use serde_json::Value;

use crate::pod::model::amount::{Amount, CPU, MEMORY, unit};

const RATIO: &str = "maxLimitRequestRatio";

/// The items of all LimitRanges of a namespace.
pub struct LimitRanges(Vec<Value>);

impl LimitRanges {
    /// Wraps the `spec.limits` of each, joined into one list.
    pub fn new(items: Vec<Value>) -> Self {
        Self(items)
    }

    /// Whether the namespace has no LimitRange.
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
        // The API server fills a missing default from the keys after it, which a file of manifests has not been
        // through.
        let default = |keys: &[&str]| {
            self.of_type("Container").find_map(|range| keys.iter().find_map(|key| millis(&range[key][name])))
        };
        // A container that states only a limit requests as much.
        let request = written.request.or(written.limit);
        Amount {
            request: request.or_else(|| default(&["defaultRequest", "default", "max", "min"])),
            limit: written.limit.or_else(|| default(&["default", "max"])),
        }
    }

    /// The effective CPU and memory of a container with these `resources`, which decide a pod's class.
    pub fn cpu_and_memory(&self, resources: &Value) -> [Amount; 2] {
        [CPU, MEMORY].map(|name| self.effective(name, Amount::written(resources, name)))
    }

    /// Moves an amount just far enough to meet the bounds for each container. What `fixed` sets stays as it is.
    pub fn bring_within(&self, name: &str, written: Amount, fixed: Amount) -> Amount {
        let before = self.effective(name, written);
        let Amount { mut request, mut limit } = before;
        for range in self.of_type("Container") {
            let bounds = Bounds::of(range, name);
            if fixed.limit.is_none() {
                limit = limit.map(|limit| bounds.nearest_limit(limit, fixed.request));
            }
            if fixed.request.is_none() {
                request = bounds.nearest_request(request, limit);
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

/// The bounds of one item for one resource, as a computed amount must meet them.
struct Bounds {
    min: Option<u128>,
    max: Option<u128>,
    /// The most that a limit may be for each unit of its request, in thousandths. It is at least 1000.
    ratio: Option<u128>,
    /// The step to which computed amounts are rounded.
    unit: u128,
}

impl Bounds {
    fn of(range: &Value, name: &str) -> Self {
        // The API server compares in floating point, where a ratio such as 1.1 can just miss its own bound.
        let with_margin = |ratio: u128| if ratio.is_multiple_of(1000) { ratio } else { ratio - 1 };
        Self {
            min: millis(&range["min"][name]),
            max: millis(&range["max"][name]),
            ratio: millis(&range[RATIO][name]).map(|ratio| with_margin(ratio).max(1000)),
            unit: unit(name),
        }
    }

    /// The allowed limit that is nearest to `limit`, beside a request that the user may have set.
    fn nearest_limit(&self, mut limit: u128, fixed_request: Option<u128>) -> u128 {
        if let Some(max) = self.max {
            limit = limit.min(max);
        }
        if let (Some(request), Some(ratio)) = (fixed_request, self.ratio) {
            let most = request.saturating_mul(ratio) / 1000;
            limit = limit.min(most - most % self.unit);
        }
        limit.max(self.min.unwrap_or(0)).max(fixed_request.unwrap_or(0))
    }

    /// The allowed request that is nearest to `request`, beside this limit. `None` is below every amount.
    fn nearest_request(&self, request: Option<u128>, limit: Option<u128>) -> Option<u128> {
        let mut request = request.max(self.min);
        let Some(limit) = limit else { return request };
        if let Some(ratio) = self.ratio {
            let least = (limit * 1000).div_ceil(ratio).next_multiple_of(self.unit);
            request = request.max(Some(least));
        }
        request.min(Some(limit))
    }
}

/// The key of the first of an item's bounds that an amount breaks.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::yaml;

    fn ranges(item: &str) -> LimitRanges {
        LimitRanges::new(vec![yaml(&format!("type: Container, {item}"))])
    }

    fn amount(request: u128, limit: u128) -> Amount {
        Amount { request: Some(request), limit: Some(limit) }
    }

    #[test]
    fn an_amount_moves_just_far_enough_to_meet_the_bounds() {
        let fixed_request = Amount { request: Some(50), limit: None };
        for (item, fixed, expected) in [
            ("max: {cpu: 1}", Amount::default(), amount(50, 500)),
            ("max: {cpu: 200m}", Amount::default(), amount(50, 200)),
            ("min: {cpu: 600m}", Amount::default(), amount(600, 600)),
            ("maxLimitRequestRatio: {cpu: 2}", Amount::default(), amount(250, 500)),
            ("maxLimitRequestRatio: {cpu: 2}", fixed_request, amount(50, 100)),
            ("maxLimitRequestRatio: {cpu: 1250m}", Amount::default(), amount(401, 500)),
        ] {
            let ranges = ranges(item);
            assert_eq!(ranges.bring_within(CPU, amount(50, 500), fixed), expected, "{item}");
            assert_eq!(ranges.breach(CPU, expected, expected), None, "{item}");
        }
    }

    #[test]
    fn a_breach_names_its_bound() {
        for (key, bound) in [("min", "100m"), ("max", "400m"), (RATIO, "9")] {
            let message = ranges(&format!("{key}: {{cpu: '{bound}'}}")).breach(CPU, amount(50, 500), Amount::default());
            assert_eq!(
                message,
                Some(format!("cpu would break a LimitRange's {key} of \"{bound}\" for each Container"))
            );
        }
    }
}
