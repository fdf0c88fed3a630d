//! Brings the spec of a collector that last ran under an old operator up to what today's default image accepts.

use binnacle_api::json::{Lenient, put, take};
use serde_json::{Value, json};

use super::listeners::DEFAULT_METRICS_PORT;
use super::view::ResourceView;
use crate::release::Release;

/// Gates that old operators added, and that collectors have since removed.
const REMOVED_GATES: [&str; 2] = ["-confmap.unifyEnvVarExpansion", "-component.UseLocalHostAsDefaultHost"];
/// The oldest release whose specs binnacle can migrate.
const FIRST_MIGRATION: Release = Release::new(0, 61);
/// The oldest release whose specs need no migration.
const LAST_MIGRATION: Release = Release::new(0, 122);

/// Whether a collector is to be upgraded, and last ran under a release before this one.
fn is_upgrading_from_before(collector: &Value, release: Release) -> bool {
    let collector = ResourceView(collector);
    collector.allows_upgrades() && Release::parse(collector.status_version()).is_some_and(|last| last < release)
}

/// Whether a collector needs migrations that binnacle does not have.
pub fn is_too_old(collector: &Value) -> bool {
    is_upgrading_from_before(collector, FIRST_MIGRATION)
}

/// The collector with its migrated spec, if that differs.
pub fn upgraded(collector: &Value) -> Option<Value> {
    if !is_upgrading_from_before(collector, LAST_MIGRATION) {
        return None;
    }
    let mut upgraded = collector.clone();
    drop_removed_gates(&mut upgraded);
    replace_metrics_address(&mut upgraded);
    (upgraded != *collector).then_some(upgraded)
}

fn drop_removed_gates(collector: &mut Value) {
    const GATES: &str = "/spec/args/feature-gates";
    let Some(gates) = take(collector, GATES) else { return };
    let kept: Vec<&str> = gates.text().split(',').filter(|gate| !REMOVED_GATES.contains(gate)).collect();
    if !kept.is_empty() {
        put(collector, GATES, kept.join(",").into());
    }
}

/// Turns the `address` of the collector's own metrics, which collectors have removed, into a reader.
fn replace_metrics_address(collector: &mut Value) {
    const ADDRESS: &str = "/spec/config/service/telemetry/metrics/address";
    const READERS: &str = "/spec/config/service/telemetry/metrics/readers";
    let Some(address) = take(collector, ADDRESS) else { return };
    let reader = json!({"pull": {"exporter": {"prometheus": host_and_port(address.text())}}});
    let mut readers = take(collector, READERS).unwrap_or_default().items().to_vec();
    if !readers.iter().any(|existing| binnacle_api::json::contains(existing, &reader)) {
        readers.push(reader);
    }
    put(collector, READERS, readers.into());
}

/// Splits an address into the `host` and `port` of a reader. Either may be a reference to a variable.
fn host_and_port(address: &str) -> Value {
    // The last colon may be inside `${env:NAME}` or an IPv6 literal.
    if let Some((host, port)) = address.rsplit_once(':')
        && !port.ends_with(['}', ']'])
    {
        return match port.parse::<u16>() {
            Ok(number) => json!({"host": host, "port": number}),
            Err(_) => json!({"host": host, "port": port}),
        };
    }
    match address.split_once(":${") {
        Some((host, reference)) => json!({"host": host, "port": format!("${{{reference}")}),
        None => json!({"host": address, "port": DEFAULT_METRICS_PORT}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_old_automatic_collector_is_migrated() {
        let collector = |version: &str, strategy: &str, address: &str| {
            let config = json!({"service": {"telemetry": {"metrics": {"address": address}}}});
            let args = json!({"feature-gates": "own,-component.UseLocalHostAsDefaultHost"});
            json!({"spec": {"upgradeStrategy": strategy, "args": args, "config": config}, "status": {"version": version}})
        };
        for (address, host, port) in [
            ("${env:IP}:9090", "${env:IP}", json!(9090)),
            ("0.0.0.0:${env:PORT}", "0.0.0.0", json!("${env:PORT}")),
            ("${env:IP}", "${env:IP}", json!(8888)),
        ] {
            let spec = &upgraded(&collector("0.109.0", "automatic", address)).unwrap()["spec"];
            let reader = json!({"pull": {"exporter": {"prometheus": {"host": host, "port": port}}}});
            assert_eq!(spec["config"]["service"]["telemetry"]["metrics"], json!({"readers": [reader]}));
            assert_eq!(spec["args"], json!({"feature-gates": "own"}));
        }
        assert_eq!(upgraded(&collector("0.109.0", "none", ":1")), None);
        assert_eq!(upgraded(&collector("0.122.0", "automatic", ":1")), None);
    }
}
