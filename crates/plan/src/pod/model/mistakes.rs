//! Annotation keys that look like ours, but that nothing reads.

use binnacle_api::{NoteCode, keys};

use super::report::{Note, Origin};

/// The most notes for one pod or namespace.
const MAX_NOTES: usize = 16;

/// A note for each of an object's annotation keys that is probably a misspelling.
pub fn misspelt_keys<'a>(annotation_keys: impl Iterator<Item = &'a str>, on: Origin) -> impl Iterator<Item = Note> {
    let note = move |key| {
        let message = format!("the {on}'s annotation {key} has no effect; did you mean {}?", keys::intended_key(key)?);
        Some(Note::new(NoteCode::MisspeltAnnotation, message))
    };
    annotation_keys.filter_map(note).take(MAX_NOTES)
}
