//! Large Instrumentations and sidecars are kept as text, and built when a pod uses one.
//!
//! Built, a resource takes up to forty times its text, so a few large ones would take all of the operator's memory.

use std::collections::VecDeque;
use std::sync::Arc;

use binnacle_api::policy::Policy;
use binnacle_daemon::heavy;
use binnacle_plan::Settings;
use binnacle_plan::collector::view::ResourceView;
use binnacle_plan::pod::facts::{Kind, Object};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

/// A resource with a longer spec is kept as text.
const LARGE_SPEC_BYTES: usize = 16 << 10;
/// How much of that text is kept built. The resource that was built last always is.
const BUILT_BYTES: usize = 1 << 20;

/// An object as a cache holds it.
#[derive(Clone)]
pub enum CachedObject {
    /// It is ready for the planner.
    Built(Object),
    /// It is large, and has to be built first.
    Large(Arc<LargeResource>),
    /// It is left out of every answer.
    Ignored,
}

/// A large resource as JSON text.
pub struct LargeResource {
    kind: Kind,
    json: String,
    /// The resource with its name and nothing to inject.
    name_only: Object,
}

impl CachedObject {
    /// Trims an object to what injection needs.
    pub fn new(kind: Kind, json: &Value, settings: &Settings) -> Self {
        let resource = ResourceView(json);
        let is_sidecar = kind == Kind::Collector && resource.is_sidecar();
        let is_injected = kind == Kind::Instrumentation || is_sidecar;
        if !is_injected || resource.spec().to_string().len() <= LARGE_SPEC_BYTES {
            return Self::Built(Object::new(kind, json, settings));
        }
        let metadata = json!({"namespace": json["metadata"]["namespace"], "name": json["metadata"]["name"]});
        let name_only = Object::new(kind, &json!({"metadata": metadata, "spec": "not built"}), settings);
        Self::Large(Arc::new(LargeResource { kind, json: json.to_string(), name_only }))
    }

    /// As [`CachedObject::new`], but a policy in preview is ignored. Admission has no use for its second plan.
    pub fn for_admission(kind: Kind, json: &Value, settings: &Settings) -> Self {
        let is_preview = kind == Kind::Policy && Policy::deserialize(json).is_ok_and(|policy| policy.is_preview());
        if is_preview { Self::Ignored } else { Self::new(kind, json, settings) }
    }

    /// Whether a pod could use it, which is false for a collector that is not a sidecar.
    pub fn is_usable(&self) -> bool {
        match self {
            Self::Built(object) => object.is_usable(),
            Self::Large(_) => true,
            Self::Ignored => false,
        }
    }
}

/// Turns the answer to a query into objects, and keeps those that it built last.
pub struct ObjectBuilder {
    settings: Arc<Settings>,
    /// Oldest first.
    built: Mutex<VecDeque<Built>>,
}

struct Built {
    large: Arc<LargeResource>,
    object: Object,
}

impl ObjectBuilder {
    /// A builder that has built nothing yet.
    pub fn new(settings: Arc<Settings>) -> Arc<Self> {
        Arc::new(Self { settings, built: Mutex::default() })
    }

    /// The objects, unless one has to be built first.
    pub fn ready(&self, answer: &[CachedObject]) -> Option<Vec<Object>> {
        self.objects(answer, |large| self.find(large))
    }

    /// The objects, of which the large ones are built on the thread for heavy work.
    pub async fn build(self: Arc<Self>, answer: Vec<CachedObject>) -> Vec<Object> {
        if let Some(objects) = self.ready(&answer) {
            return objects;
        }
        // It is looked for again, since of many pods that start at once, the first builds it for all.
        let work = move || self.objects(&answer, |large| self.find(large).or_else(|| Some(self.build_one(large))));
        heavy::run(work).await.unwrap_or_default()
    }

    /// The objects, with each large one as `built` gives it. `None` if it does not give one.
    fn objects(
        &self,
        answer: &[CachedObject],
        built: impl Fn(&Arc<LargeResource>) -> Option<Object>,
    ) -> Option<Vec<Object>> {
        // A pod that could use several resources gets none, and is told only their names.
        let is_ambiguous = answer.iter().filter(|cached| cached.is_usable()).count() > 1;
        let mut objects = Vec::new();
        for cached in answer {
            match cached {
                CachedObject::Built(object) => objects.push(object.clone()),
                CachedObject::Large(large) if is_ambiguous => objects.push(large.name_only.clone()),
                CachedObject::Large(large) => objects.push(built(large)?),
                CachedObject::Ignored => {}
            }
        }
        Some(objects)
    }

    fn find(&self, large: &Arc<LargeResource>) -> Option<Object> {
        self.built.lock().iter().find(|built| Arc::ptr_eq(&built.large, large)).map(|built| built.object.clone())
    }

    fn build_one(&self, large: &Arc<LargeResource>) -> Object {
        self.make_room(large.json.len());
        let object = Object::new(large.kind, &serde_json::from_str(&large.json).unwrap_or_default(), &self.settings);
        self.built.lock().push_back(Built { large: large.clone(), object: object.clone() });
        object
    }

    fn make_room(&self, needed: usize) {
        let mut built = self.built.lock();
        let mut bytes = needed + built.iter().map(|built| built.large.json.len()).sum::<usize>();
        while bytes > BUILT_BYTES {
            let Some(oldest) = built.pop_front() else { break };
            bytes -= oldest.large.json.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_admission_leaves_out_a_policy_in_preview() {
        let builder = ObjectBuilder::new(Arc::default());
        let count = |keep: fn(Kind, &Value, &Settings) -> CachedObject, preview: bool| {
            let policy = json!({"metadata": {"name": "p"}, "spec": {"languages": ["java"], "preview": preview}});
            builder.ready(&[keep(Kind::Policy, &policy, &builder.settings)]).unwrap().len()
        };
        assert_eq!(count(CachedObject::for_admission, true), 0);
        assert_eq!(count(CachedObject::for_admission, false), 1);
        assert_eq!(count(CachedObject::new, true), 1);
    }

    #[tokio::test]
    async fn large_sidecars_are_built_when_used_and_only_so_many_stay_built() {
        let builder = ObjectBuilder::new(Arc::default());
        let sidecar = |number: usize| {
            let spec = json!({"mode": "sidecar", "env": [{"name": "A", "value": "x".repeat(BUILT_BYTES / 3)}]});
            let json = json!({"metadata": {"name": format!("c{number}")}, "spec": spec});
            CachedObject::new(Kind::Collector, &json, &builder.settings)
        };
        let all: Vec<CachedObject> = (0..5).map(sidecar).collect();
        let are_built = || Vec::from_iter(all.chunks(1).map(|one| builder.ready(one).is_some()));

        let names = builder.ready(&all).unwrap();
        assert!(names.len() == 5 && names.iter().all(Object::is_usable));
        assert_eq!(are_built(), [false; 5]);
        for one in all.chunks(1) {
            assert_eq!(builder.clone().build(one.into()).await.len(), 1);
        }
        assert_eq!(are_built(), [false, false, false, true, true]);
    }
}
