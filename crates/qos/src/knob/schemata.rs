//! resctrl's `schemata` file, which has lines such as `L3:0=7ff;1=7ff` and `MB:0=100`.

use std::collections::BTreeMap;

/// A group's shares of each resource.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schemata {
    /// The amounts by resource, and then by domain. A cache's amount is a bit mask of its ways.
    pub resources: BTreeMap<String, BTreeMap<String, u64>>,
}

/// Whether a resource is a cache, whose masks are written in hexadecimal.
fn is_cache(resource: &str) -> bool {
    resource.starts_with('L')
}

impl Schemata {
    /// Parses the file's text.
    pub fn parse(text: &str) -> Option<Self> {
        let mut schemata = Self::default();
        for (resource, domains) in text.lines().filter_map(|line| line.trim().split_once(':')) {
            let radix = if is_cache(resource) { 16 } else { 10 };
            let amounts = schemata.resources.entry(resource.into()).or_default();
            for domain in domains.split(';') {
                let (id, amount) = domain.split_once('=')?;
                amounts.insert(id.trim().into(), u64::from_str_radix(amount.trim(), radix).ok()?);
            }
        }
        Some(schemata)
    }

    /// Spells it as the kernel takes it.
    pub fn format(&self) -> String {
        let mut lines = Vec::new();
        for (resource, amounts) in &self.resources {
            let format_domain = |(id, amount): (&String, &u64)| {
                if is_cache(resource) { format!("{id}={amount:x}") } else { format!("{id}={amount}") }
            };
            let domains: Vec<String> = amounts.iter().map(format_domain).collect();
            lines.push(format!("{resource}:{}", domains.join(";")));
        }
        lines.join("\n")
    }
}
