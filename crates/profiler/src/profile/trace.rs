//! Puts one sample's kernel, native and interpreted frames in order.

use binnacle_profile::marker::{CUT_OFF, UNOPENED};

use super::order::{Item, Order};
use super::site::{ByAddress, Site};
use crate::abi::MAX_CHAIN_FRAMES;
use crate::interpreter::{Position, Runtime};
use crate::process::{Place, ProcessView, Remote};
use crate::sample::{Sample, User};
use crate::unwind::{Calls, Frame, Thread};

/// A sample's frames. It holds nothing of the stack's memory.
pub struct Trace {
    /// Leaf first.
    pub(super) sites: Vec<Site>,
}

impl Trace {
    /// Unwinds a sample. `runtime` and `memory` are those of its process.
    pub fn of(sample: &Sample, view: &ProcessView, runtime: &mut Runtime, memory: &Remote) -> Self {
        let mut trace = Self::of_kernel(&sample.kernel);
        let is_whole = match &sample.user {
            User::None => !sample.kernel.is_empty(),
            User::Foreign => false,
            User::Stack(stack) => {
                let thread = Thread { stack, image: &view.image, memory, start_stack: sample.program.start_stack };
                trace.add_user_frames(&thread, view, runtime)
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

    /// Adds the frames in user space, and says whether they reach the outermost.
    fn add_user_frames(&mut self, thread: &Thread<'_>, view: &ProcessView, runtime: &mut Runtime) -> bool {
        let Runtime::Attached { state, unread } = runtime else {
            let Calls { frames, is_whole } = thread.unwind(None);
            frames.iter().for_each(|frame| self.add_native(frame, view, false));
            self.mark_unopened(&frames);
            if let Runtime::Unsupported(marker) = runtime {
                self.add_position(&marker.at(0));
            }
            return is_whole;
        };
        let calls = thread.unwind(Some(&mut **state));
        let Order { items, is_whole } = Order::of(&calls, thread.stack, &**state);
        for item in items {
            match item {
                Item::Native { frame, hosts_interpreter } => self.add_native(frame, view, hosts_interpreter),
                Item::Interpreted(frame) => {
                    self.add_position(&state.symbolize(frame, thread.memory).unwrap_or(unread.at(0)))
                }
                Item::Unwalked => self.add_position(&unread.at(0)),
            }
        }
        self.mark_unopened(&calls.frames);
        is_whole
    }

    fn mark_unopened(&mut self, frames: &[Frame<'_>]) {
        if frames.iter().any(|frame| matches!(&frame.place, Place::File(binary, _) if binary.is_unreadable())) {
            self.sites.push(Site::Marker(UNOPENED));
        }
    }

    fn add_position(&mut self, position: &Position) {
        self.sites.push(Site::Interpreted { function: ByAddress::of(&position.function), line: position.line });
    }

    fn add_native(&mut self, frame: &Frame<'_>, view: &ProcessView, hosts_interpreter: bool) {
        if let (Place::Generated, Some(map), [only]) = (&frame.place, &view.perf_map, &frame.functions[..])
            && only.function.is_placeholder()
        {
            let fallback = Some(ByAddress::of(&only.function));
            self.sites.push(Site::Generated { map: ByAddress::of(map), address: frame.address, fallback });
            return;
        }
        if !frame.functions.is_empty() {
            frame.functions.iter().for_each(|position| self.add_position(position));
            return;
        }
        self.sites.push(match (&frame.place, &view.perf_map) {
            (Place::File(binary, address), _) => {
                Site::File { binary: ByAddress::of(binary), address: *address, hosts_interpreter }
            }
            (Place::Generated, Some(map)) => {
                Site::Generated { map: ByAddress::of(map), address: frame.address, fallback: None }
            }
            (Place::Generated, None) | (Place::Unknown, _) => Site::Unknown(frame.address),
        });
    }
}
