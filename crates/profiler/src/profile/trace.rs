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
                let Calls { frames, is_whole } =
                    interpreters.with_jit(view, |jit| unwind(stack, &view.image, sample.program.start_stack, jit));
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
            if frame.functions.is_empty() {
                self.sites.push(native_site(frame, view, hosts_interpreter));
            } else {
                self.add_run(&frame.functions, view, interpreters);
            }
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
    use std::sync::Arc;

    use binnacle_linux::process::ProgramAddresses;
    use binnacle_linux::runtime::Language;
    use binnacle_profile::Kind;
    use zerocopy::IntoBytes;

    use super::*;
    use crate::arch::{INSTRUCTION_POINTER, Registers, STACK_POINTER};
    use crate::interpreter::{Attached, Function, Interpreter, JitStep};
    use crate::process::{Image, Process};

    /// A runtime that keeps no frame pointer. Its code lies below 0x1000, and its frames have a function's number and
    /// then the return address.
    struct Toy;

    impl Interpreter for Toy {
        fn tag(&self) -> u64 {
            99
        }

        fn unread_marker(&self) -> &'static str {
            "[unread toy frame]"
        }

        fn attach(&self, _: &Process, _: &Image) -> Option<Box<dyn Attached>> {
            Some(Box::new(Self))
        }
    }

    impl Attached for Toy {
        fn step(&mut self, address: u64, registers: &Registers, stack: &Stack) -> Option<JitStep> {
            let bottom = registers[STACK_POINTER].filter(|_| address < 0x1000)?;
            let mut caller = *registers;
            caller[INSTRUCTION_POINTER] = stack.word(bottom + 8);
            caller[STACK_POINTER] = Some(bottom + 16);
            let function = InterpretedFrame { interpreter: 99, code: stack.word(bottom)?, ..Default::default() };
            Some(JitStep { caller, functions: if function.code == 0 { Vec::new() } else { vec![function] } })
        }

        fn symbolize(&mut self, frame: &InterpretedFrame) -> Option<Position> {
            let function = Function { kind: Kind::Jit, name: format!("toy{}", frame.code), file: String::new() };
            Some(Position { function: function.into(), line: 0 })
        }

        fn cached_bytes(&self) -> usize {
            0
        }
    }

    #[test]
    fn a_runtime_leaves_and_names_compiled_frames_that_have_no_table_or_frame_pointer() {
        let words: [u64; 6] = [7, 0x201, 0, 0x301, 8, 0x5001];
        let mut stack = Stack { start: 0x8000, memory: words.as_bytes().into(), ..Stack::default() };
        stack.registers[INSTRUCTION_POINTER] = 0x100;
        stack.registers[STACK_POINTER] = stack.start;
        // Only the fourth frame is near enough to the stack's start to count as the program's entry.
        let program = ProgramAddresses { start_code: 1, start_stack: 0x8030 + 63 };
        let sample = Sample { program, user: User::Stack(stack), ..Sample::default() };
        // With a runtime and no mappings, every address counts as generated code.
        let mut image = Image::default();
        image.runtime = Some(Language::Java);
        let view = ProcessView { image: Arc::new(image), ..ProcessView::default() };

        let name = |site: &Site| match site {
            Site::Interpreted { function, .. } => function.name.clone(),
            Site::Unknown(address) => format!("{address:x}"),
            Site::Marker(text) => String::from(*text),
            _ => unreachable!(),
        };
        let names = |mut interpreters: Interpreters| {
            assert!(interpreters.layout(&view).is_none());
            Vec::from_iter(Trace::of(&sample, &view, &mut interpreters).sites.iter().map(name))
        };
        assert_eq!(names(Interpreters::knowing(&[&Toy])), ["toy7", "200", "toy8", "5000"]);
        assert_eq!(names(Interpreters::default()), ["100", CUT_OFF]);
    }

    #[test]
    fn interpreted_frames_go_inside_the_native_frame_that_holds_their_anchor() {
        let native = [1, 2, 3].map(|address| Frame {
            address,
            place: Place::Unknown,
            top: Some(address * 100),
            functions: Box::default(),
        });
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
