//! A container's requests, limits and claims.

use std::collections::{HashMap, HashSet};

use binnacle_api::json::Lenient;
use binnacle_api::quantity::millis;
use serde_json::Value;

use super::field::Field;
use super::formats::{DNS_LABEL, is_qualified_name};

const HUGE_PAGES: &str = "hugepages-";

/// A kind of resource, on which the rules for an amount depend.
enum Kind {
    /// A request may be lower than its limit.
    Shared,
    /// Whole pages of this many bytes.
    HugePages(u128),
    /// Whole devices.
    Extended,
}

impl Kind {
    fn of(name: &str) -> Option<Self> {
        if !is_qualified_name(name) {
            None
        } else if let Some(size) = name.strip_prefix(HUGE_PAGES).filter(|_| !name.contains('/')) {
            let size = millis(&size.into()).filter(|size| *size > 0 && size.is_multiple_of(1000))?;
            Some(Self::HugePages(size / 1000))
        } else if matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.contains("kubernetes.io/") {
            Some(Self::Shared)
        } else if name.contains('/') && !name.starts_with("requests.") {
            // A quota must be able to name it.
            is_qualified_name(&format!("requests.{name}")).then_some(Self::Extended)
        } else {
            None
        }
    }
}

/// Checks a container's `resources`.
pub fn requirements(resources: Field<'_>) {
    let (requests, limits) = (resources.get("requests"), resources.get("limits"));
    for (name, field) in limits.entries().chain(requests.entries()) {
        amount(name, field);
    }
    for (name, request) in requests.entries() {
        let (Some(kind), Some(requested)) = (Kind::of(name), millis(request.value)) else { continue };
        match (kind, millis(limits.get(name).value)) {
            (Kind::Shared, Some(limit)) if requested > limit => request.fail("is above its limit"),
            (Kind::Shared, _) => {}
            (Kind::HugePages(_) | Kind::Extended, limit) if limit == Some(requested) => {}
            (Kind::HugePages(_) | Kind::Extended, _) => request.fail("needs a limit of the same amount"),
        }
    }
    claims(resources.get("claims"));
}

/// Reads an amount, and fails if it is malformed or negative.
pub fn quantity(field: Field<'_>) -> Option<u128> {
    let amount = millis(field.value);
    if field.is_set() && amount.is_none() {
        field.fail_as_not("an amount of zero or more, such as 500m or 512Mi");
    }
    amount
}

fn amount(name: &str, field: Field<'_>) {
    match (Kind::of(name), quantity(field)) {
        (None, _) => field.fail(
            "is not cpu, memory, ephemeral-storage, hugepages-<size> or an extended resource such as example.com/gpu",
        ),
        (Some(Kind::HugePages(size)), Some(amount)) if !amount.div_ceil(1000).is_multiple_of(size) => {
            field.fail_as_not("a whole number of pages");
        }
        (Some(Kind::Extended), Some(amount)) if !amount.is_multiple_of(1000) => field.fail_as_not("a whole number"),
        _ => {}
    }
}

/// Checks a container's claims. It takes a claim whole, or takes each of its requests once.
fn claims(claims: Field<'_>) {
    let mut taken: HashMap<&str, HashSet<&str>> = HashMap::new();
    for claim in claims.items() {
        claim.get("name").required().has_format(&DNS_LABEL);
        claim.get("request").unless_empty().has_format(&DNS_LABEL);
        let request = claim.value["request"].text();
        let requests = taken.entry(claim.value["name"].text()).or_default();
        let overlaps = request.is_empty() || requests.contains("") || requests.contains(request);
        if overlaps && !requests.is_empty() {
            claim.get("name").fail_as_not("unique");
        }
        requests.insert(request);
    }
}

/// Whether these break the rule that huge pages come with CPU or memory. An injection's defaults may still add those.
pub fn has_only_huge_pages(resources: &Value) -> bool {
    let names = || resources["limits"].fields().chain(resources["requests"].fields()).map(|(name, _)| name.as_str());
    names().any(|name| name.starts_with(HUGE_PAGES)) && !names().any(|name| matches!(name, "cpu" | "memory"))
}
