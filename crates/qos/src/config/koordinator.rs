//! Koordinator's `slo-controller-config`, read as the NodePolicy that means the same.

use binnacle_api::convert::put;
use binnacle_api::json::Lenient;
use binnacle_api::node_policy::Spec;
use binnacle_api::schema::Finding;
use serde_json::{Value, json};

use super::{Labels, checked, slips, within};

const THRESHOLDS: &str = "resource-threshold-config";
pub(super) const NODE_KEYS: [&str; 4] = [THRESHOLDS, "resource-qos-config", "cpu-burst-config", "system-config"];

/// One key's strategy for a node. Fields are taken out as they are used, so what is left has no effect.
struct Strategy {
    fields: Value,
    /// Each field of the policy that is being made, and the one that it came from.
    origins: Vec<(String, String)>,
}

fn overlay(base: &mut Value, over: &Value) {
    for (key, value) in over.fields().filter(|(_, value)| !value.is_null()) {
        match &mut base[key] {
            slot if slot.is_object() && value.is_object() => overlay(slot, value),
            slot => *slot = value.clone(),
        }
    }
}

fn leaves(value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Object(fields) if value["enable"] != false => {
            fields.iter().flat_map(|(key, field)| leaves(field, &format!("{path}.{key}"))).collect()
        }
        Value::Object(_) | Value::Null => Vec::new(),
        _ => vec![path.into()],
    }
}

impl Strategy {
    /// The cluster's, under the first entry that selects the node.
    fn of(config: &Value, labels: &Labels, warnings: &mut Vec<String>) -> Result<Self, Finding> {
        let unknown = config
            .fields()
            .map(|(key, _)| key)
            .find(|key| !matches!(key.as_str(), "clusterStrategy" | "nodeStrategies"));
        if unknown.is_some() || !config.is_object() {
            return Err(Finding {
                path: unknown.into_iter().cloned().collect(),
                problem:
                    "only a mapping of clusterStrategy and nodeStrategies belongs here; a NodePolicy needs its kind"
                        .into(),
            });
        }
        let (cluster, nodes) = (&config["clusterStrategy"], &config["nodeStrategies"]);
        if !(cluster.is_object() || cluster.is_null()) || !(nodes.is_array() || nodes.is_null()) {
            return Err(Finding::new("clusterStrategy", "must be a mapping, and nodeStrategies a list"));
        }
        let mut fields = json!({});
        overlay(&mut fields, cluster);
        let mut chosen = None;
        for (index, entry) in nodes.items().iter().enumerate() {
            let path = format!("nodeStrategies.{index}.nodeSelector");
            if entry["nodeSelector"].is_null() {
                warnings.push(format!("nodeStrategies[{index}] has no nodeSelector, so it selects no node"));
                continue;
            }
            let selector = match slips::selector(&entry["nodeSelector"]).map_err(|finding| within(&path, finding)) {
                Ok(selector) => selector,
                // An earlier entry decides for this node, so refusing would only lift its limit.
                Err(finding) if chosen.is_some() => {
                    warnings.push(finding.to_string());
                    continue;
                }
                Err(finding) => return Err(finding),
            };
            if chosen.is_none() && selector.matches(|key| labels.get(key).map(String::as_str)) {
                chosen = Some(entry);
            }
        }
        if let Some(entry) = chosen {
            overlay(&mut fields, entry);
            (fields["name"], fields["nodeSelector"]) = (Value::Null, Value::Null);
        }
        Ok(Self { fields, origins: Vec::new() })
    }

    fn take(&mut self, path: &str) -> Value {
        self.fields.pointer_mut(&format!("/{}", path.replace('.', "/"))).map(Value::take).unwrap_or_default()
    }

    fn is_enabled(&mut self, path: &str) -> Result<bool, Finding> {
        let enable = self.fields.pointer(&format!("/{}", path.replace('.', "/"))).cloned().unwrap_or_default();
        match enable {
            Value::Null | Value::Bool(false) => Ok(false),
            Value::Bool(true) => Ok(self.take(path) == true),
            _ => Err(Finding::new(&format!("clusterStrategy.{path}"), "must be true or false")),
        }
    }

    /// `to` is a mapping of the policy, which then exists even if none of the fields is set.
    fn carry(&mut self, spec: &mut Value, from: &str, to: &str, defaults: Value, pairs: &[[&str; 2]]) {
        let mut mapping = defaults;
        for [theirs, ours] in pairs {
            if let Some(value) = Some(self.take(&format!("{from}{theirs}"))).filter(|value| !value.is_null()) {
                mapping[*ours] = value;
                self.origins.push((format!("{to}.{ours}").trim_start_matches('.').into(), format!("{from}{theirs}")));
            }
        }
        if to.is_empty() { overlay(spec, &mapping) } else { put(spec, &format!("/{}", to.replace('.', "/")), mapping) }
    }

    fn thresholds(&mut self, spec: &mut Value) -> Result<(), Finding> {
        if !self.is_enabled("enable")? {
            return Ok(());
        }
        let suppression = [
            ["cpuSuppressPolicy", "policy"],
            ["cpuSuppressThresholdPercent", "thresholdPercent"],
            ["cpuSuppressMinPercent", "minPercent"],
        ];
        self.carry(spec, "", "cpuSuppression", json!({"policy": "cpuset"}), &suppression);
        let labelled = json!({"labelledOnly": true});
        // koordlet evicts only behind feature gates that are off by default, so `enable` alone asks for no eviction.
        if !self.fields["memoryEvictThresholdPercent"].is_null() {
            let bounds =
                [["memoryEvictThresholdPercent", "thresholdPercent"], ["memoryEvictLowerPercent", "lowerPercent"]];
            self.carry(spec, "", "memoryEviction", labelled.clone(), &bounds);
        }
        if !self.fields["cpuEvictBESatisfactionLowerPercent"].is_null() {
            let starvation = [
                ["cpuEvictBESatisfactionLowerPercent", "satisfactionPercent"],
                ["cpuEvictBEUsageThresholdPercent", "usagePercent"],
                ["cpuEvictTimeWindowSeconds", "windowSeconds"],
            ];
            self.carry(spec, "", "cpuEviction", labelled, &starvation);
        }
        Ok(())
    }

    fn classes(&mut self, spec: &mut Value) -> Result<(), Finding> {
        for (theirs, ours) in [("lsrClass", "guaranteed"), ("lsClass", "burstable"), ("beClass", "bestEffort")] {
            if self.is_enabled(&format!("{theirs}.memoryQOS.enable"))? {
                let pairs = [
                    ["minLimitPercent", "minPercent"],
                    ["lowLimitPercent", "lowPercent"],
                    ["throttlingPercent", "throttlingPercent"],
                ];
                self.carry(
                    spec,
                    &format!("{theirs}.memoryQOS."),
                    &format!("memoryProtection.{ours}"),
                    json!({}),
                    &pairs,
                );
            }
            if self.is_enabled(&format!("{theirs}.resctrlQOS.enable"))? {
                let pairs = [
                    ["catRangeStartPercent", "cacheStartPercent"],
                    ["catRangeEndPercent", "cacheEndPercent"],
                    ["mbaPercent", "bandwidthPercent"],
                ];
                let defaults = json!({"cacheEndPercent": if theirs == "beClass" { 30 } else { 100 }});
                self.carry(spec, &format!("{theirs}.resctrlQOS."), &format!("resctrl.{ours}"), defaults, &pairs);
            }
        }
        if self.fields["beClass"]["cpuQOS"]["schedIdle"] == 1 && self.is_enabled("beClass.cpuQOS.enable")? {
            spec["cpuIdle"] = (self.take("beClass.cpuQOS.schedIdle") == 1).into();
        }
        Ok(())
    }

    fn burst(&mut self, spec: &mut Value) -> Result<(), Finding> {
        match self.fields["policy"].as_str().unwrap_or("none") {
            "none" => self.fields = Value::Null,
            // Raising a pod's quota itself is not done, so that policy is left over and gets its warning.
            "cfsQuotaBurstOnly" => {}
            "cpuBurstOnly" | "auto" => {
                self.take("policy");
                // Koordinator's default is 1000, which the kernel refuses.
                if self.fields["cpuBurstPercent"].as_u64() > Some(100) {
                    self.take("cpuBurstPercent");
                }
                self.carry(spec, "", "cpuBurst", json!({}), &[["cpuBurstPercent", "percent"]]);
            }
            _ => {
                return Err(Finding::new(
                    "clusterStrategy.policy",
                    "must be none, cpuBurstOnly, cfsQuotaBurstOnly or auto",
                ));
            }
        }
        Ok(())
    }
}

/// Adds one key's JSON to the policy. A finding names Koordinator's field.
fn add(
    spec: &mut Value,
    key: &str,
    config: &Value,
    labels: &Labels,
    warnings: &mut Vec<String>,
) -> Result<Spec, Finding> {
    let mut strategy = Strategy::of(config, labels, warnings)?;
    match key {
        THRESHOLDS => strategy.thresholds(spec)?,
        "resource-qos-config" => strategy.classes(spec)?,
        "cpu-burst-config" => strategy.burst(spec)?,
        _ => strategy.carry(spec, "", "", json!({}), &[["minFreeKbytesFactor"; 2], ["watermarkScaleFactor"; 2]]),
    }
    let why = if key == THRESHOLDS && spec["cpuSuppression"].is_null() { " without enable: true" } else { "" };
    warnings.extend(leaves(&strategy.fields, key).into_iter().map(|field| format!("{field} has no effect{why}")));
    checked(spec.clone()).map_err(|finding| {
        let origin = strategy.origins.iter().find(|(ours, _)| *ours == finding.path.join("."));
        origin
            .map_or(finding.clone(), |(_, theirs)| Finding::new(&format!("clusterStrategy.{theirs}"), finding.problem))
    })
}

pub fn of_thresholds(config: &Value, labels: &Labels, warnings: &mut Vec<String>) -> Result<Spec, Finding> {
    add(&mut json!({}), THRESHOLDS, config, labels, warnings)
}

/// `colocation-config` is for Koordinator's manager, and no node's concern.
pub fn of_config_map(data: &Value, labels: &Labels, warnings: &mut Vec<String>) -> Result<Spec, Finding> {
    let (mut spec, mut read) = (json!({}), Spec::default());
    for key in NODE_KEYS.into_iter().filter(|key| !data[key].is_blank()) {
        let config = match &data[key] {
            Value::String(text) => {
                serde_json::from_str(text).map_err(|error| Finding::new(key, format!("is not JSON: {error}")))?
            }
            _ => return Err(Finding::new(key, "must be JSON in a string")),
        };
        read = add(&mut spec, key, &config, labels, warnings).map_err(|finding| within(key, finding))?;
    }
    let is_known = |key: &str| NODE_KEYS.contains(&key) || key == "colocation-config";
    let others = data.fields().filter(|(key, value)| !is_known(key) && !value.is_blank());
    warnings.extend(others.map(|(key, _)| format!("{key} has no effect")));
    Ok(read)
}
