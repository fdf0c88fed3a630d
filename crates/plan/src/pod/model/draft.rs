//! The pod as it will be. A copy is cheap, because containers are shared until they are edited.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::{Map, Value};

use super::container::Container;
use super::input::Pod;
use super::report::Note;

/// The parts of a pod that injection may change, with the injections so far.
#[derive(Clone, Default)]
pub struct Draft<'a> {
    /// The pod's own init containers and the added ones, in their order.
    pub init_containers: Vec<Rc<Container<'a>>>,
    /// The pod's own regular containers and the added ones, in their order.
    pub containers: Vec<Rc<Container<'a>>>,
    /// The volumes that go after the pod's own.
    pub added_volumes: Vec<Rc<Value>>,
    /// The position of each of those, by name.
    volume_positions: HashMap<String, usize>,
    /// The amounts to set in the pod's own `spec.resources.requests`.
    pub pod_requests: Map<String, Value>,
    /// Whether the pod needs `shareProcessNamespace`.
    pub shares_processes: bool,
    /// The label that names the sidecar's collector.
    pub sidecar_label: LabelChange,
    /// The notes of the injection that is being tried.
    pub notes: Vec<Note>,
}

/// What becomes of one of the pod's labels.
#[derive(Clone, Default)]
pub enum LabelChange {
    /// It stays as it is, or stays absent.
    #[default]
    Keep,
    /// It gets this value.
    Set(String),
    /// It is taken away.
    Remove,
}

/// Where one of the draft's containers is. It holds until a container is added before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// An index among the init containers.
    Init(usize),
    /// An index among the regular containers.
    Regular(usize),
}

impl<'a> Draft<'a> {
    /// Starts a draft that changes nothing.
    pub fn of(pod: &Pod<'a>) -> Self {
        Self {
            init_containers: pod.spec.init_containers.clone(),
            containers: pod.spec.containers.clone(),
            ..Self::default()
        }
    }

    /// The init containers, and then the regular ones.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container<'a>> + Clone {
        self.init_containers.iter().chain(&self.containers).map(Rc::as_ref)
    }

    /// The place of the container with this name.
    pub fn find(&self, name: &str) -> Option<Place> {
        let position = |list: &[Rc<Container<'a>>]| list.iter().position(|container| container.name == name);
        position(&self.containers).map(Place::Regular).or_else(|| position(&self.init_containers).map(Place::Init))
    }

    /// The container at a place.
    pub fn get(&self, place: Place) -> &Rc<Container<'a>> {
        match place {
            Place::Init(index) => &self.init_containers[index],
            Place::Regular(index) => &self.containers[index],
        }
    }

    /// The container at a place, to change. It is copied first if another draft shares it.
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

    /// The place after all init containers.
    pub fn last_init(&self) -> Place {
        Place::Init(self.init_containers.len())
    }

    /// The place after all regular containers.
    pub fn last_regular(&self) -> Place {
        Place::Regular(self.containers.len())
    }

    /// Inserts a container with no checks. Injections go through `change::add`, which makes them.
    pub fn insert(&mut self, place: Place, container: Container<'a>) {
        match place {
            Place::Init(index) => self.init_containers.insert(index, container.into()),
            Place::Regular(index) => self.containers.insert(index, container.into()),
        }
    }

    /// The added volume with this name.
    pub fn added_volume(&self, name: &str) -> Option<&Value> {
        Some(&self.added_volumes[*self.volume_positions.get(name)?])
    }

    /// Appends a volume with no checks. Injections go through `change::add`, which makes them.
    pub fn add_volume(&mut self, name: String, volume: Value) {
        self.volume_positions.insert(name, self.added_volumes.len());
        self.added_volumes.push(volume.into());
    }

    /// Adds a note to the decision for the injection that is being tried.
    pub fn note(&mut self, note: Note) {
        self.notes.push(note);
    }
}
