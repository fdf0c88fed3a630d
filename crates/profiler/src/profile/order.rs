//! Places an interpreter's frames among the native ones.
//!
//! One native call of an interpreter's loop runs several of its frames, and the last frame of such a run has an anchor.
//! If that is an address on the native stack, the run goes just inside the native frame that holds the address. If the
//! runtime records no address, the runs go one by one into the native frames of its loop.

use crate::abi::{ANCHOR_UNKNOWN, InterpretedFrame};
use crate::interpreter::Attached;
use crate::sample::{Stack, Walk};
use crate::unwind::{Calls, Frame};

/// One entry of a stack.
pub enum Item<'a> {
    /// A frame on the native stack, and whether interpreted frames run inside it.
    Native { frame: &'a Frame<'a>, hosts_interpreter: bool },
    /// A frame of the interpreter's.
    Interpreted(&'a InterpretedFrame),
    /// The interpreter's loop ran, and the BPF program did not know how to walk its frames.
    Unwalked,
}

/// A sample's frames in user space.
pub struct Order<'a> {
    /// Leaf first.
    pub items: Vec<Item<'a>>,
    /// Whether the last is the outermost.
    pub is_whole: bool,
}

type Run<'a> = &'a [InterpretedFrame];

impl<'a> Order<'a> {
    /// Merges the native frames with those that the BPF program has walked.
    pub fn of(calls: &'a Calls<'a>, stack: &'a Stack, runtime: &dyn Attached) -> Self {
        let runs: Vec<Run<'_>> = stack.interpreted.split_inclusive(|frame| frame.anchor != 0).collect();
        let hosts = Vec::from_iter((0..calls.frames.len()).filter(|index| runtime.is_host(&calls.frames[*index])));
        let is_whole = calls.is_whole && stack.walk != Walk::CutOff;
        let mut runs = runs.iter().zip(homes(&runs, &calls.frames, &hosts, is_whole)).peekable();

        let (mut items, mut bottom) = (Vec::new(), None);
        for (index, frame) in calls.frames.iter().enumerate() {
            let length_before = items.len();
            while let Some((run, _)) = runs.next_if(|(_, home)| home.is_some_and(|home| home <= index)) {
                items.extend(items_of(run));
            }
            if stack.walk == Walk::NotTried && hosts.last() == Some(&index) {
                items.push(Item::Unwalked);
            }
            // Past the last anchor of a walk that was cut off, native frames would stand in the wrong order.
            if stack.walk == Walk::CutOff && runs.peek().is_none_or(|(_, home)| home.is_none()) {
                break;
            }
            items.push(Item::Native { frame, hosts_interpreter: items.len() > length_before });
            let bytes = frame.top.zip(bottom).map_or(0, |(top, bottom)| top.saturating_sub(bottom));
            bottom = frame.top;
            if runs.peek().is_none() && !stack.interpreted.is_empty() && runtime.is_root(frame, bytes) {
                return Self { items, is_whole: true };
            }
        }
        items.extend(runs.flat_map(|(run, _)| items_of(run)));
        Self { items, is_whole }
    }
}

fn items_of(run: Run<'_>) -> impl Iterator<Item = Item<'_>> {
    run.iter().filter(|frame| frame.code != 0).map(Item::Interpreted)
}

/// For each run, the index of the native frame that it runs in. `None` if that was not reached.
fn homes(runs: &[Run<'_>], native: &[Frame<'_>], hosts: &[usize], is_whole: bool) -> Vec<Option<usize>> {
    // A loop that has just been entered has no run yet, so a whole stack is counted from its root.
    let hosts = if is_whole { &hosts[hosts.len().saturating_sub(runs.len())..] } else { hosts };
    let home = |(number, run): (usize, &Run<'_>)| match run.last()?.anchor {
        // A compiled run may have no frame of the loop, and neither has a callback from a function in C.
        0 | ANCHOR_UNKNOWN if is_whole => Some(*hosts.get(number).or(hosts.last()).unwrap_or(&0)),
        0 => None,
        ANCHOR_UNKNOWN => hosts.get(number).copied(),
        anchor => native.iter().position(|frame| Some(anchor) < frame.top).or(is_whole.then(|| native.len() - 1)),
    };
    runs.iter().enumerate().map(home).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Place;

    /// A runtime whose loop is at the even addresses.
    struct Even;

    impl Attached for Even {
        fn is_host(&self, frame: &Frame<'_>) -> bool {
            frame.address.is_multiple_of(2)
        }

        fn cached_bytes(&self) -> usize {
            0
        }
    }

    fn letters(calls: &Calls<'_>, stack: &Stack) -> String {
        let letter = |item: Item<'_>| match item {
            Item::Native { frame, .. } => frame.address.to_string(),
            Item::Interpreted(_) => "i".into(),
            Item::Unwalked => "?".into(),
        };
        Order::of(calls, stack, &Even).items.into_iter().map(letter).collect()
    }

    #[test]
    fn interpreted_frames_go_inside_the_native_frame_that_runs_them() {
        let frame = |address| Frame { address, place: Place::Unknown, top: Some(address * 100), functions: Vec::new() };
        let calls = Calls { frames: (1..=5).map(frame).collect(), is_whole: true };
        let call = InterpretedFrame { code: 1, ..InterpretedFrame::default() };
        let anchored = |anchor| InterpretedFrame { anchor, ..call };
        let bare_anchor = |anchor| InterpretedFrame { anchor, ..InterpretedFrame::default() };
        let entry = anchored(ANCHOR_UNKNOWN);
        for (interpreted, walk, expected) in [
            (vec![], Walk::NotTried, "123?45"),
            (vec![call, anchored(150)], Walk::Whole, "1ii2345"),
            (vec![call, bare_anchor(99), call, bare_anchor(200)], Walk::Whole, "i12i345"),
            (vec![anchored(150), call, call], Walk::CutOff, "1iii"),
            (vec![call, entry, entry], Walk::Whole, "1ii23i45"),
            (vec![entry], Walk::Whole, "123i45"),
            (vec![entry, entry, entry], Walk::Whole, "1i23ii45"),
            (vec![entry, entry, entry], Walk::CutOff, "1i23ii"),
        ] {
            let stack = Stack { interpreted, walk, ..Stack::default() };
            assert_eq!(letters(&calls, &stack), expected);
        }

        // An anchor beyond a native stack that was cut off comes after all of its frames.
        let cut_off = Calls { frames: (1..=3).map(frame).collect(), is_whole: false };
        let stack = Stack { interpreted: vec![anchored(900)], walk: Walk::Whole, ..Stack::default() };
        assert_eq!(letters(&cut_off, &stack), "123i");
    }
}
