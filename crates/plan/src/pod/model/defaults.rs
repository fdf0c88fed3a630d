//! What each kind of added container asks for when its resource sets nothing, and the least that it can live with.

use binnacle_api::Language;
use binnacle_api::json::Lenient;
use binnacle_api::resources::CollectorSpec;
use serde_json::{Value, json};

use super::amount::{CPU, MEMORY, MI, quantity};
use crate::collector::config::{self, Role};

/// The default amounts of one resource, in thousandths.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    /// The default request.
    pub request: u128,
    /// The default limit.
    pub limit: u128,
    /// The lowest limit that injection may choose.
    pub least_limit: u128,
}

/// The default CPU and memory of an added container.
#[derive(Clone, Copy, Debug)]
pub struct Defaults {
    cpu: Need,
    memory: Need,
    /// Whether they are a collector's. An agent's needs are known, so it always gets its defaults. A collector's depend
    /// on its traffic, so it gets only those that the pod's own containers all have.
    pub is_collector: bool,
}

impl Defaults {
    /// The defaults for a sidecar's init containers, and for a collector whose config says nothing of memory.
    pub const COLLECTOR: Self = Self {
        cpu: Need { request: 50, limit: 500, least_limit: 1 },
        memory: Need { request: 64 * MI, limit: 256 * MI, least_limit: 128 * MI },
        is_collector: true,
    };

    /// The defaults for the containers of a language's agent. Requests and limits are the OpenTelemetry Operator's.
    pub fn of_agent(language: Language) -> Self {
        let mut defaults = Self { is_collector: false, ..Self::COLLECTOR };
        match language {
            // Its copier moves one jar, where the others move trees of files whose page cache counts against them.
            Language::Java => defaults.memory.least_limit = 64 * MI,
            Language::Nodejs | Language::Dotnet => defaults.memory.request = 128 * MI,
            Language::ApacheHttpd | Language::Nginx => {
                defaults.cpu.request = 1;
                defaults.memory.request = 128 * MI;
            }
            Language::Python | Language::Go | Language::Sdk => {}
        }
        defaults
    }

    /// The defaults for a collector. One that was told how much heap to use gets room for that.
    pub fn of_collector(spec: &CollectorSpec) -> Self {
        /// The process takes about this much beside its heap, by the memory limiter's documentation.
        const BESIDE_HEAP: u128 = 50 * MI;
        let limiters = config::enabled(&spec.config, Role::Processor).filter(|each| each.kind() == "memory_limiter");
        let limiter_heaps =
            limiters.filter_map(|each| each.settings["limit_mib"].as_u64()).map(|size| u128::from(size) * MI);
        let variables = spec.common.env.iter().filter(|variable| variable["name"] == "GOMEMLIMIT");
        let runtime_heaps = variables.filter_map(|variable| {
            // Go writes `800MiB` for Kubernetes's `800Mi`.
            binnacle_api::quantity::millis(&variable["value"].text().trim_end_matches('B').into())
        });
        let mut defaults = Self::COLLECTOR;
        if let Some(heap) = limiter_heaps.chain(runtime_heaps).max() {
            let memory = &mut defaults.memory;
            memory.least_limit = memory.least_limit.max((heap + BESIDE_HEAP).next_multiple_of(MI));
            memory.limit = memory.limit.max(memory.least_limit).max((heap * 5 / 4).next_multiple_of(MI));
        }
        defaults
    }

    /// The defaults for one resource. Only CPU and memory have any.
    pub fn need(&self, name: &str) -> Option<Need> {
        match name {
            CPU => Some(self.cpu),
            MEMORY => Some(self.memory),
            _ => None,
        }
    }

    /// The defaults as a container's `resources` field.
    pub fn to_json(self) -> Value {
        json!({
            "limits": {CPU: quantity(CPU, self.cpu.limit), MEMORY: quantity(MEMORY, self.memory.limit)},
            "requests": {CPU: quantity(CPU, self.cpu.request), MEMORY: quantity(MEMORY, self.memory.request)},
        })
    }
}
