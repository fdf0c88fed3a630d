//! Puts one sample's kernel, native and interpreted frames in order.

use binnacle_profile::CUT_OFF;

use super::site::{ByAddress, Site};
use crate::abi::{InterpretedFrame, MAX_CHAIN_FRAMES};
use crate::interpreter::{Interpreters, Position, unread_marker};
use crate::process::{Place, ProcessView};
use crate::sample::{Sample, Stack, User, Walk};
use crate::unwind::{Calls, Frame, unwind};

/// A sample's frames. It holds nothing of the stack's memory.
pub struct Trace {
    /// Leaf first.
    pub(super) sites: Vec<Site>,
}

impl Trace {
    /// Unwinds a sample.
    pub fn of(sample: &Sample, view: &ProcessView, interpreters: &mut Interpreters) -> Self {
        let mut trace = Self::of_kernel(&sample.kernel);
        let is_whole = match &sample.user {
            User::None => !sample.kernel.is_empty(),
            User::Foreign => false,
            User::Stack(stack) => {
                let Calls { frames, is_whole } = unwind(stack, &view.image, sample.program.start_stack);
                trace.add_user_frames(&frames, stack, view, interpreters);
                is_whole && stack.walk != Walk::CutOff
            }
        };
        if !is_whole {
            trace.sites.push(Site::Marker(CUT_OFF));
        }
        trace
    }

    /// The trace of a sample that could not be unwound at all.
    pub fn cut_off() -> Self {
        Self { sites: vec![Site::Marker(CUT_OFF)] }
    }

    fn of_kernel(addresses: &[u64]) -> Self {
        // All but the leaf are return addresses, which are lowered by one to lie within the call.
        let site =
            |(depth, address): (usize, &u64)| Site::Kernel(if depth == 0 { *address } else { address.wrapping_sub(1) });
        let mut sites: Vec<Site> = addresses.iter().enumerate().map(site).collect();
        if addresses.len() >= MAX_CHAIN_FRAMES {
            sites.push(Site::Marker(CUT_OFF));
        }
        Self { sites }
    }

    /// Adds the native frames, and the interpreted ones among them.
    ///
    /// One native call of an interpreter runs several of its frames. The last frame of such a run has an anchor, which is
    /// an address on the native stack. The run goes just inside the native frame that holds that address.
    fn add_user_frames(
        &mut self,
        native: &[Frame<'_>],
        stack: &Stack,
        view: &ProcessView,
        interpreters: &mut Interpreters,
    ) {
        let mut runs = stack.interpreted.split_inclusive(|frame| frame.anchor != 0).peekable();
        for frame in native {
            let sites_before = self.sites.len();
            let is_inside = |run: &&[InterpretedFrame]| anchor_of(run).is_some_and(|anchor| Some(anchor) < frame.top);
            while let Some(run) = runs.next_if(is_inside) {
                self.add_run(run, view, interpreters);
            }
            // Past the last anchor of a walk that was cut off, native frames would stand in the wrong order.
            let has_more_anchors = runs.peek().is_some_and(|run| anchor_of(run).is_some());
            if stack.walk == Walk::CutOff && !has_more_anchors {
                break;
            }
            let hosts_interpreter = self.sites.len() > sites_before;
            self.sites.push(native_site(frame, view, hosts_interpreter));
        }
        for run in runs {
            self.add_run(run, view, interpreters);
        }
    }

    fn add_run(&mut self, run: &[InterpretedFrame], view: &ProcessView, interpreters: &mut Interpreters) {
        for frame in run.iter().filter(|frame| frame.code != 0) {
            self.sites.push(match interpreters.symbolize(view, frame) {
                Some(Position { function, line }) => Site::Interpreted { function: ByAddress::of(&function), line },
                None => Site::Marker(unread_marker(frame)),
            });
        }
    }
}

fn anchor_of(run: &[InterpretedFrame]) -> Option<u64> {
    run.last().map(|frame| frame.anchor).filter(|anchor| *anchor != 0)
}

fn native_site(frame: &Frame<'_>, view: &ProcessView, hosts_interpreter: bool) -> Site {
    match (&frame.place, &view.perf_map) {
        (Place::File(binary, address), _) => {
            Site::File { binary: ByAddress::of(binary), address: *address, hosts_interpreter }
        }
        (Place::Generated, Some(map)) => Site::Generated { map: ByAddress::of(map), address: frame.address },
        (Place::Generated, None) | (Place::Unknown, _) => Site::Unknown(frame.address),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interpreted_frames_go_inside_the_native_frame_that_holds_their_anchor() {
        let native = [1, 2, 3].map(|address| Frame { address, place: Place::Unknown, top: Some(address * 100) });
        let call = InterpretedFrame { code: 1, ..InterpretedFrame::default() };
        let anchored = |anchor| InterpretedFrame { anchor, ..call };
        let bare_anchor = |anchor| InterpretedFrame { anchor, ..InterpretedFrame::default() };
        for (interpreted, walk, expected) in [
            (vec![], Walk::NotTried, "123"),
            (vec![call, anchored(150)], Walk::Whole, "1ii23"),
            (vec![call, bare_anchor(99), call, bare_anchor(200)], Walk::Whole, "i12i3"),
            (vec![anchored(900)], Walk::Whole, "123i"),
            (vec![anchored(150), call, call], Walk::CutOff, "1iii"),
        ] {
            let mut trace = Trace { sites: Vec::new() };
            let stack = Stack { interpreted, walk, ..Stack::default() };
            trace.add_user_frames(&native, &stack, &ProcessView::default(), &mut Interpreters::default());
            let letter = |site: &Site| if let Site::Unknown(address) = site { address.to_string() } else { "i".into() };
            assert_eq!(String::from_iter(trace.sites.iter().map(letter)), expected);
        }
    }
}
