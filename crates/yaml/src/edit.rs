//! Changes the text of a document as little as it can, so that it means a new value.
//!
//! The editor walks the outline beside the old and the new value, and copies the text up to each place where the two
//! differ. A list or mapping keeps the text of the entries that stay ([`plan`]), in [`block`] or [`flow`] style. Any
//! other node is written anew, with its comments ([`rewrite`]).
//!
//! An edit inside an anchor changes all its aliases. So the editor tracks what each anchor means in the new text, and
//! writes out an alias only where that is not the wanted value.

mod block;
mod editor;
mod flow;
mod layout;
mod markers;
mod plan;
mod rewrite;
mod spelling;

use serde_json::Value;

use self::editor::Editor;
pub(crate) use self::editor::{Edited, Original};
use self::layout::{Layout, Slot};
use self::plan::{Step, is_same};
use crate::outline::{Collection, Entry, Node, Shape};

/// Edits a document so that it means `wanted`.
pub(crate) fn in_place<'a>(original: Original<'a>, wanted: &'a Value) -> Edited {
    let mut editor = Editor::new(original);
    editor.node(original.root, original.slot(), original.value, wanted);
    editor.finish()
}

/// Writes a document anew, and keeps only its comments.
pub(crate) fn whole<'a>(original: Original<'a>, wanted: &'a Value) -> Edited {
    let mut editor = Editor::new(original);
    editor.rewrite(original.root, original.slot(), wanted);
    editor.finish()
}

impl<'a> Editor<'a> {
    /// Makes a node that means `old` mean `wanted`. Text that stays is left for a later copy.
    fn node(&mut self, node: &'a Node, slot: Slot, old: &Value, wanted: &'a Value) {
        if !node.has_references && is_same(old, wanted) {
            return;
        }
        if let Some(anchor) = &node.anchor {
            self.anchors.insert(&anchor.name, wanted);
        }
        let is_done = match &node.shape {
            Shape::Scalar(_) => old == wanted,
            Shape::Alias(anchor) => self.anchors.get(anchor.name.as_str()) == Some(&wanted),
            Shape::Collection(collection) => self.collection(node, collection, old, wanted),
        };
        if !is_done {
            self.rewrite(node, slot, wanted);
        }
    }

    /// Edits a list or a mapping entry by entry. If that cannot be done, it changes nothing and returns false.
    fn collection(&mut self, node: &'a Node, collection: &'a Collection, old: &Value, wanted: &'a Value) -> bool {
        let Some(steps) = self.plan(collection, old, wanted) else { return false };
        let layout = Layout::of(self.text, collection);
        if plan::keeps_entries(&steps, collection) {
            steps.iter().for_each(|step| self.kept_entry(collection, step, layout));
            return true;
        }
        match layout {
            Layout::Block { column } => self.rearrange_block(collection, &steps, column),
            Layout::FlowLines { .. } | Layout::FlowInline => self.rearrange_flow(node, collection, &steps, layout),
        }
    }

    /// Makes the edits inside an entry that stays.
    fn kept_entry(&mut self, collection: &'a Collection, step: &Step<'a, '_>, layout: Layout) {
        let Some(entry) = step.index().and_then(|index| collection.entries.get(index)) else { return };
        match *step {
            Step::Edit { old, wanted, .. } => {
                self.preserve_key(entry);
                self.node(&entry.value, Slot::of(entry, layout), old, wanted);
            }
            Step::Preserve { .. } => self.preserve_entry(entry, layout),
            Step::Follow { .. } | Step::Add { .. } => {}
        }
    }

    fn preserve_key(&mut self, entry: &'a Entry) {
        if let Some(key) = &entry.key {
            self.preserve(&key.node, Slot { key_end: None, layout: Layout::FlowInline });
        }
    }

    fn preserve_entry(&mut self, entry: &'a Entry, layout: Layout) {
        self.preserve_key(entry);
        self.preserve(&entry.value, Slot::of(entry, layout));
    }

    /// Makes a node go on meaning what it meant, although the anchors that it refers to may have changed.
    fn preserve(&mut self, node: &'a Node, slot: Slot) {
        if !node.has_references {
            return;
        }
        if let Some(anchor) = &node.anchor
            && let Some(value) = self.anchored.get(anchor.index)
        {
            self.anchors.insert(&anchor.name, value);
        }
        if let Shape::Alias(anchor) = &node.shape
            && let Some(meant) = self.anchored.get(anchor.index)
            && self.anchors.get(anchor.name.as_str()) != Some(&meant)
        {
            self.rewrite(node, slot, meant);
        }
        if let Some(collection) = node.collection() {
            let layout = Layout::of(self.text, collection);
            collection.entries.iter().for_each(|entry| self.preserve_entry(entry, layout));
        }
    }
}
