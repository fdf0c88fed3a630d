//! What one injection has changed in a draft. The checks read only this, so their work is in proportion to it.

use std::collections::HashSet;
use std::rc::Rc;

use serde_json::Value;

use crate::pod::model::{Container, Draft};

/// The difference between a draft and a changed copy of it.
pub struct Difference<'d> {
    /// The volumes that were added.
    pub volumes: &'d [Rc<Value>],
    /// The init containers that were added or edited, as they are in the copy.
    pub init_containers: Vec<&'d Container<'d>>,
    /// The regular containers that were added or edited, as they are in the copy.
    pub containers: Vec<&'d Container<'d>>,
    /// The containers that were edited, as they were before.
    pub replaced: Vec<&'d Container<'d>>,
}

impl<'d> Difference<'d> {
    /// Compares two drafts. They share each container that was not edited, so its address tells.
    pub fn between(before: &'d Draft<'d>, after: &'d Draft<'d>) -> Self {
        let mut only_before: HashSet<_> = before.all_containers().map(std::ptr::from_ref).collect();
        let mut not_shared = |containers: &'d [Rc<Container<'d>>]| {
            let mut changed = Vec::new();
            for container in containers {
                let is_shared = only_before.remove(&Rc::as_ptr(container));
                if !is_shared {
                    changed.push(&**container);
                }
            }
            changed
        };
        Self {
            volumes: after.added_volumes.get(before.added_volumes.len()..).unwrap_or_default(),
            init_containers: not_shared(&after.init_containers),
            containers: not_shared(&after.containers),
            replaced: before.all_containers().filter(|each| only_before.contains(&std::ptr::from_ref(*each))).collect(),
        }
    }
}
