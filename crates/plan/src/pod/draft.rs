//! The pod as it will be. A copy is cheap, because containers are shared until they are edited.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Map, Value};

use super::container::Container;
use super::input::Pod;
use super::report::{Note, Refusal};
use super::{Context, size, validity};

#[derive(Clone, Default)]
pub struct Draft<'a> {
    pub init_containers: Vec<Rc<Container<'a>>>,
    pub containers: Vec<Rc<Container<'a>>>,
    pub added_volumes: Vec<Rc<Value>>,
    /// The position of each of those, by name.
    volume_positions: HashMap<String, usize>,
    /// The amounts to set in the pod's own `spec.resources.requests`.
    pub pod_requests: Map<String, Value>,
    pub shares_processes: bool,
    /// `Some(None)` removes the label.
    pub sidecar_label: Option<Option<String>>,
    /// Those of the injection that is being tried.
    pub notes: Vec<Note>,
}

/// Where one of the draft's containers is. It holds until a container is added before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Init(usize),
    Regular(usize),
}

impl<'a> Draft<'a> {
    pub fn of(pod: &Pod<'a>) -> Self {
        Self {
            init_containers: pod.spec.init_containers.clone(),
            containers: pod.spec.containers.clone(),
            ..Self::default()
        }
    }

    /// Keeps what `inject` does only if it succeeds, and the pod is still valid with it.
    pub fn attempt<T>(
        &mut self,
        context: &Context<'_>,
        inject: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<(T, Vec<Note>), Refusal> {
        let mut copy = self.clone();
        let done = inject(&mut copy)?;
        size::check(context.pod, &copy, 0)?;
        validity::check_injection(context, self, &copy)?;
        let mut notes = std::mem::take(&mut copy.notes);
        let mut seen = HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        *self = copy;
        Ok((done, notes))
    }

    pub fn all_containers(&self) -> impl Iterator<Item = &Container<'a>> + Clone {
        self.init_containers.iter().chain(&self.containers).map(Rc::as_ref)
    }

    pub fn own_container_names(&self) -> Vec<String> {
        self.all_containers().filter(|each| each.added.is_none()).map(|each| each.name.to_string()).collect()
    }

    pub fn find(&self, name: &str) -> Option<Place> {
        let position = |list: &[Rc<Container<'a>>]| list.iter().position(|container| container.name == name);
        position(&self.containers).map(Place::Regular).or_else(|| position(&self.init_containers).map(Place::Init))
    }

    pub fn get(&self, place: Place) -> &Rc<Container<'a>> {
        match place {
            Place::Init(index) => &self.init_containers[index],
            Place::Regular(index) => &self.containers[index],
        }
    }

    pub fn edit(&mut self, place: Place) -> &mut Container<'a> {
        Rc::make_mut(match place {
            Place::Init(index) => &mut self.init_containers[index],
            Place::Regular(index) => &mut self.containers[index],
        })
    }

    /// Where an init container goes that must have run before `target` starts.
    pub fn before(&self, target: &str) -> Place {
        match self.find(target) {
            Some(place @ Place::Init(_)) => place,
            _ => self.last_init(),
        }
    }

    pub fn last_init(&self) -> Place {
        Place::Init(self.init_containers.len())
    }

    pub fn last_regular(&self) -> Place {
        Place::Regular(self.containers.len())
    }

    pub fn insert(&mut self, place: Place, container: Container<'a>) {
        match place {
            Place::Init(index) => self.init_containers.insert(index, container.into()),
            Place::Regular(index) => self.containers.insert(index, container.into()),
        }
    }

    pub fn added_volume(&self, name: &str) -> Option<&Value> {
        Some(&self.added_volumes[*self.volume_positions.get(name)?])
    }

    pub fn add_volume(&mut self, name: String, volume: Value) {
        self.volume_positions.insert(name, self.added_volumes.len());
        self.added_volumes.push(volume.into());
    }

    pub fn note(&mut self, note: Note) {
        self.notes.push(note);
    }
}
