//! The executor's decisions about one file. They are pure, and know no particular kind of file.

use binnacle_api::node_audit::Record;

use super::conflicts::{MAX_REAPPLIES, Standing};
use super::originals::Entry;
use crate::knob::{Content, Knob, Value};

/// All that the decision about a desired value rests on.
pub struct Facts<'a> {
    /// What the file should hold.
    pub desired: &'a Value,
    /// What it holds.
    pub live: &'a Content,
    /// What was saved when the guard changed it, if it has.
    pub saved: Option<&'a Entry>,
    /// Whether the last try to read or write it failed.
    pub has_failed: bool,
    /// Whether the kubelet gives it new values in its ordinary work.
    pub is_kubelets: bool,
    /// Whether the kubelet also keeps writing the value that it has given it.
    pub is_rewritten: bool,
    /// How the conflict with another writer stands.
    pub conflict: Standing,
}

/// What to do about a desired value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Nothing: the file holds it.
    AlreadySet,
    /// Nothing: the file holds what the kernel rounded it to.
    AlreadyRounded,
    /// Write it.
    Set,
    /// Write it again, since someone else has changed the file, and count that as a conflict.
    Reapply,
    /// Write it again, since the kubelet has given the file a new original. That is no conflict.
    ReapplyOverKubelet,
    /// Write it again with no record, since the kubelet has only repeated the original, as it does each minute.
    ReapplyQuietly,
    /// Leave the file to someone who keeps changing it, and record that.
    Yield,
    /// Nothing: the file was left to someone else earlier.
    AlreadyYielded,
}

/// Decides what to do about a desired value.
pub fn decide(facts: &Facts<'_>) -> Decision {
    let Facts { desired, live, conflict, .. } = *facts;
    if live.value == *desired {
        return Decision::AlreadySet;
    }
    let Some(saved) = facts.saved else { return Decision::Set };
    if saved.is_ours(&live.value) {
        return if saved.was_asked(desired) { Decision::AlreadyRounded } else { Decision::Set };
    }
    // If our write never took effect, another value does not show that someone has undone it.
    if saved.ours == saved.original || facts.has_failed {
        return Decision::Set;
    }
    if facts.is_rewritten {
        let is_repeat = live.text == saved.original && saved.was_asked(desired);
        return if is_repeat { Decision::ReapplyQuietly } else { Decision::ReapplyOverKubelet };
    }
    match conflict {
        Standing::Yielded => Decision::AlreadyYielded,
        _ if facts.is_kubelets && live.text != saved.original => Decision::ReapplyOverKubelet,
        Standing::Reapplied { times } if times >= MAX_REAPPLIES => Decision::Yield,
        Standing::Reapplied { .. } => Decision::Reapply,
    }
}

/// What to do about a changed file that no planner asks for any more.
#[derive(Debug, PartialEq, Eq)]
pub enum Restoration {
    /// Write this original value.
    Write(Value),
    /// Nothing: the file holds its original.
    AlreadyOriginal,
    /// Forget the file. Someone else has changed it since, so it is theirs.
    ChangedByOther,
    /// Nothing can be done, since the saved original is damaged. The file still counts as changed.
    OriginalDamaged,
}

/// Decides how to restore a file that holds `live`.
pub fn decide_restoration(saved: &Entry, live: &Value) -> Restoration {
    match saved.knob.parse(&saved.original) {
        Some(original) if original == *live => Restoration::AlreadyOriginal,
        _ if !saved.is_ours(live) => Restoration::ChangedByOther,
        Some(original) => Restoration::Write(original),
        None => Restoration::OriginalDamaged,
    }
}

/// What became of a write that a killed agent was about to make.
#[derive(Debug, PartialEq, Eq)]
pub enum Settlement {
    /// The file holds the new value.
    Written,
    /// The file holds the old value.
    NotWritten,
    /// The file holds neither, or is gone.
    Unknown,
}

/// Tells from what a file holds whether an intended write happened.
pub fn settle(knob: Knob, intent: &Record, live: Option<Value>) -> Settlement {
    if live.is_none() {
        Settlement::Unknown
    } else if live == knob.parse(&intent.after) {
        Settlement::Written
    } else if live == knob.parse(&intent.before) {
        Settlement::NotWritten
    } else {
        Settlement::Unknown
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn entry(original: &str, asked: &str, ours: &str) -> Entry {
        let entry = json!({
            "control": "sysctl", "knob": "Number", "target": {}, "affected": [],
            "original": original, "asked": asked, "ours": ours,
        });
        serde_json::from_value(entry).unwrap()
    }

    #[test]
    fn each_state_of_a_file_has_its_decision() {
        use Decision::*;
        // The file held 10. We asked for 150, and the kernel made that 148.
        let (changed, unwritten) = (entry("10", "150", "148"), entry("10", "10", "10"));
        let times = |times| Standing::Reapplied { times };
        let [plain, failed, kubelets, rewritten] =
            [(false, false, false), (true, false, false), (false, true, false), (false, true, true)];
        for (case, desired, live, saved, (has_failed, is_kubelets, is_rewritten), conflict, expected) in [
            ("right from the start", 150, 150, None, plain, times(0), AlreadySet),
            ("untouched", 150, 10, None, plain, times(0), Set),
            ("rounded", 150, 148, Some(&changed), plain, times(0), AlreadyRounded),
            ("a new desired value", 200, 148, Some(&changed), plain, times(3), Set),
            ("never written", 150, 20, Some(&unwritten), plain, times(0), Set),
            ("after a failure", 150, 20, Some(&changed), failed, Standing::Yielded, Set),
            ("overwritten", 150, 20, Some(&changed), plain, times(0), Reapply),
            ("overwritten a third time", 150, 20, Some(&changed), plain, times(2), Reapply),
            ("overwritten a fourth time", 150, 20, Some(&changed), plain, times(3), Yield),
            ("overwritten with our value", 150, 150, Some(&changed), plain, times(3), AlreadySet),
            ("yielded", 150, 20, Some(&changed), plain, Standing::Yielded, AlreadyYielded),
            ("the kubelet has a new value", 150, 20, Some(&changed), kubelets, times(3), ReapplyOverKubelet),
            ("the kubelet puts its old value back", 150, 10, Some(&changed), kubelets, times(3), Yield),
            ("yielded to the kubelet", 150, 20, Some(&changed), kubelets, Standing::Yielded, AlreadyYielded),
            ("its write of each minute", 150, 10, Some(&changed), rewritten, times(3), ReapplyQuietly),
            ("that write, with a new value", 150, 20, Some(&changed), rewritten, times(3), ReapplyOverKubelet),
            ("that write, and a new desired value", 200, 10, Some(&changed), rewritten, times(3), ReapplyOverKubelet),
        ] {
            let live = &Content { value: Value::Amount(live), text: live.to_string() };
            let facts = Facts {
                desired: &Value::Amount(desired),
                live,
                saved,
                has_failed,
                is_kubelets,
                is_rewritten,
                conflict,
            };
            assert_eq!(decide(&facts), expected, "{case}");
        }
    }

    #[test]
    fn only_a_file_that_still_holds_our_value_is_restored() {
        for (original, live, expected) in [
            ("10", 148, Restoration::Write(Value::Amount(10))),
            ("10", 10, Restoration::AlreadyOriginal),
            ("10", 150, Restoration::ChangedByOther),
            ("?", 148, Restoration::OriginalDamaged),
            ("?", 20, Restoration::ChangedByOther),
        ] {
            assert_eq!(decide_restoration(&entry(original, "150", "148"), &Value::Amount(live)), expected);
        }
    }

    #[test]
    fn an_intent_is_settled_by_what_the_file_holds() {
        let intent = Record { before: "10".into(), after: "150".into(), ..Record::default() };
        for (live, expected) in [
            (Some(150), Settlement::Written),
            (Some(10), Settlement::NotWritten),
            (Some(77), Settlement::Unknown),
            (None, Settlement::Unknown),
        ] {
            assert_eq!(settle(Knob::Number, &intent, live.map(Value::Amount)), expected);
        }
    }
}
