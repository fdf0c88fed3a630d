//! Brings the spec of a collector that last ran under an old operator up to what today's default image accepts.

use binnacle_api::convert::{put, take};
use binnacle_api::json::Lenient;
use serde_json::{Value, json};

use super::config::DEFAULT_METRICS_PORT;

/// Gates that old operators added, and that collectors have since removed.
const REMOVED_GATES: [&str; 2] = ["-confmap.unifyEnvVarExpansion", "-component.UseLocalHostAsDefaultHost"];
const LAST_MIGRATION: [u32; 2] = [0, 122];
const FIRST_MIGRATION: [u32; 2] = [0, 61];

pub fn release(version: &str) -> Option<[u32; 2]> {
    let mut numbers = version.trim_start_matches('v').split('.');
    Some([numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?])
}

fn last_ran_before(collector: &Value, migration: [u32; 2]) -> bool {
    collector["spec"]["upgradeStrategy"] != "none"
        && release(collector["status"]["version"].text()).is_some_and(|release| release < migration)
}

/// Whether it needs migrations that binnacle does not have.
pub fn is_too_old(collector: &Value) -> bool {
    last_ran_before(collector, FIRST_MIGRATION)
}

/// The collector with its new spec, if that differs.
pub fn upgraded(collector: &Value) -> Option<Value> {
    let mut upgraded = Some(collector).filter(|collector| last_ran_before(collector, LAST_MIGRATION))?.clone();
    if let Some(gates) = take(&mut upgraded, "/spec/args/feature-gates") {
        let kept: Vec<&str> = gates.text().split(',').filter(|gate| !REMOVED_GATES.contains(gate)).collect();
        if !kept.is_empty() {
            put(&mut upgraded, "/spec/args/feature-gates", kept.join(",").into());
        }
    }
    const METRICS: &str = "/spec/config/service/telemetry/metrics";
    if let Some(address) = take(&mut upgraded, &format!("{METRICS}/address")) {
        let address = address.text();
        let (host, port) = match address.rsplit_once(':').filter(|(_, port)| !port.ends_with(['}', ']'])) {
            Some((host, port)) => (host, port.parse().map_or_else(|_| json!(port), |port: u16| json!(port))),
            None => address.split_once(":${").map_or((address, json!(DEFAULT_METRICS_PORT)), |(host, variable)| {
                (host, json!(format!("${{{variable}")))
            }),
        };
        let reader = json!({"pull": {"exporter": {"prometheus": {"host": host, "port": port}}}});
        let mut readers = take(&mut upgraded, &format!("{METRICS}/readers")).unwrap_or_default().items().to_vec();
        if !readers.iter().any(|existing| binnacle_api::json::contains(existing, &reader)) {
            readers.push(reader);
        }
        put(&mut upgraded, &format!("{METRICS}/readers"), readers.into());
    }
    (upgraded != *collector).then_some(upgraded)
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
