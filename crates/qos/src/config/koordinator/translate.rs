//! Which of Koordinator's fields becomes which field of a NodePolicy.

use binnacle_api::json::put;
use binnacle_api::schema::Finding;
use serde_json::{Value, json};

use super::section::Section;
use super::strategy::{Strategy, pointer};

/// Moves the fields of one section that the guard understands into the draft of a spec.
pub fn translate(section: Section, strategy: &mut Strategy, draft: &mut Value) -> Result<(), Finding> {
    match section {
        Section::Thresholds => thresholds(strategy, draft),
        Section::Classes => classes(strategy, draft),
        Section::Burst => burst(strategy, draft),
        Section::System => {
            strategy.move_field("minFreeKbytesFactor", draft, "minFreeKbytesFactor");
            strategy.move_field("watermarkScaleFactor", draft, "watermarkScaleFactor");
            Ok(())
        }
    }
}

fn thresholds(strategy: &mut Strategy, draft: &mut Value) -> Result<(), Finding> {
    let is_enabled = strategy.take_flag("enable")?;
    if !is_enabled {
        return Ok(());
    }
    draft["cpuSuppression"] = json!({"policy": "cpuset"});
    strategy.move_field("cpuSuppressPolicy", draft, "cpuSuppression.policy");
    strategy.move_field("cpuSuppressThresholdPercent", draft, "cpuSuppression.thresholdPercent");
    strategy.move_field("cpuSuppressMinPercent", draft, "cpuSuppression.minPercent");

    // koordlet evicts only behind feature gates that are off by default, so `enable` alone asks for no eviction.
    if !strategy.get("memoryEvictThresholdPercent").is_null() {
        draft["memoryEviction"] = json!({"labelledOnly": true});
        strategy.move_field("memoryEvictThresholdPercent", draft, "memoryEviction.thresholdPercent");
        strategy.move_field("memoryEvictLowerPercent", draft, "memoryEviction.lowerPercent");
    }
    if !strategy.get("cpuEvictBESatisfactionLowerPercent").is_null() {
        draft["cpuEviction"] = json!({"labelledOnly": true});
        strategy.move_field("cpuEvictBESatisfactionLowerPercent", draft, "cpuEviction.satisfactionPercent");
        strategy.move_field("cpuEvictBEUsageThresholdPercent", draft, "cpuEviction.usagePercent");
        strategy.move_field("cpuEvictTimeWindowSeconds", draft, "cpuEviction.windowSeconds");
    }
    Ok(())
}

/// A QoS class, by Koordinator's name and by ours.
struct Class {
    theirs: &'static str,
    ours: &'static str,
    /// Koordinator's default for where the class's cache ways end.
    cache_end_percent: u32,
}

const CLASSES: [Class; 3] = [
    Class { theirs: "lsrClass", ours: "guaranteed", cache_end_percent: 100 },
    Class { theirs: "lsClass", ours: "burstable", cache_end_percent: 100 },
    Class { theirs: "beClass", ours: "bestEffort", cache_end_percent: 30 },
];

/// Koordinator's fields in a class's `memoryQOS`, each with ours.
const MEMORY_FIELDS: [(&str, &str); 3] =
    [("minLimitPercent", "minPercent"), ("lowLimitPercent", "lowPercent"), ("throttlingPercent", "throttlingPercent")];

/// Koordinator's fields in a class's `resctrlQOS`, each with ours.
const RESCTRL_FIELDS: [(&str, &str); 3] = [
    ("catRangeStartPercent", "cacheStartPercent"),
    ("catRangeEndPercent", "cacheEndPercent"),
    ("mbaPercent", "bandwidthPercent"),
];

fn classes(strategy: &mut Strategy, draft: &mut Value) -> Result<(), Finding> {
    for Class { theirs, ours, cache_end_percent } in CLASSES {
        let memory = Mapping {
            from: format!("{theirs}.memoryQOS"),
            to: format!("memoryProtection.{ours}"),
            defaults: json!({}),
            fields: &MEMORY_FIELDS,
        };
        memory.move_if_enabled(strategy, draft)?;
        let resctrl = Mapping {
            from: format!("{theirs}.resctrlQOS"),
            to: format!("resctrl.{ours}"),
            defaults: json!({"cacheEndPercent": cache_end_percent}),
            fields: &RESCTRL_FIELDS,
        };
        resctrl.move_if_enabled(strategy, draft)?;
    }
    if *strategy.get("beClass.cpuQOS.schedIdle") == 1 {
        let is_enabled = strategy.take_flag("beClass.cpuQOS.enable")?;
        if is_enabled {
            strategy.take("beClass.cpuQOS.schedIdle");
            draft["cpuIdle"] = true.into();
        }
    }
    Ok(())
}

/// A mapping of Koordinator's that has its own `enable`, and the mapping that it becomes.
struct Mapping {
    from: String,
    to: String,
    defaults: Value,
    fields: &'static [(&'static str, &'static str)],
}

impl Mapping {
    fn move_if_enabled(self, strategy: &mut Strategy, draft: &mut Value) -> Result<(), Finding> {
        let Self { from, to, defaults, fields } = self;
        let is_enabled = strategy.take_flag(&format!("{from}.enable"))?;
        if is_enabled {
            put(draft, &pointer(&to), defaults);
            for (theirs, ours) in fields {
                strategy.move_field(&format!("{from}.{theirs}"), draft, &format!("{to}.{ours}"));
            }
        }
        Ok(())
    }
}

fn burst(strategy: &mut Strategy, draft: &mut Value) -> Result<(), Finding> {
    match strategy.get("policy").as_str().unwrap_or("none") {
        "none" => strategy.clear(),
        // The guard does not raise a pod's quota itself, so this policy is left over and gets its warning.
        "cfsQuotaBurstOnly" => {}
        "cpuBurstOnly" | "auto" => {
            strategy.take("policy");
            // Koordinator's default is 1000, which the kernel refuses.
            if strategy.get("cpuBurstPercent").as_u64().is_some_and(|percent| percent > 100) {
                strategy.take("cpuBurstPercent");
            }
            draft["cpuBurst"] = json!({});
            strategy.move_field("cpuBurstPercent", draft, "cpuBurst.percent");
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
