//! The native code of an interpreter's loop. Interpreted frames are placed inside the native frames that run it.

use std::ops::Range;

use super::runtime_file::{RuntimeFile, Symbols};
use crate::arch::{self, Flow};
use crate::binary::{Point, Step};
use crate::process::Place;
use crate::unwind::Frame;

/// The parts of one function, as addresses in the process.
#[derive(Default)]
pub struct Hosts(Vec<Range<u64>>);

impl Hosts {
    /// A function by its name, with the parts that a compiler has split off, such as `NAME.cold`.
    pub fn named(name: &str, symbols: &Symbols, file: &RuntimeFile<'_>) -> Self {
        let parts = symbols.in_file().filter(|(symbol, _)| symbol.split('.').next() == Some(name));
        Self(parts.map(|(_, range)| file.in_process(range)).collect())
    }

    /// The function that another ends by jumping to. That finds one whose symbol was stripped.
    pub fn jumped_to_by(name: &str, symbols: &Symbols, file: &RuntimeFile<'_>) -> Option<Self> {
        const MAX_BYTES: u64 = 4096;
        let (_, caller) = symbols.in_file().find(|(symbol, _)| *symbol == name)?;
        let code = file.binary.bytes_at(caller.start, (caller.end - caller.start).min(MAX_BYTES) as usize)?;
        let mut address = caller.start;
        loop {
            let instruction = arch::decode(code.get(address.wrapping_sub(caller.start) as usize..)?, address)?;
            address = address.wrapping_add(instruction.length);
            if let Flow::Jump(target) = instruction.flow
                && !caller.contains(&target)
                && let Step::Table(row) = file.binary.step(Point::Interrupted(target))
            {
                return Some(Self(vec![file.in_process(&row.function())]));
            }
        }
    }

    /// Whether the function was not found.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a frame runs the function.
    pub fn contains(&self, frame: &Frame<'_>) -> bool {
        self.0.iter().any(|part| part.contains(&frame.address))
    }
}

/// Whether a frame is in a file whose name starts with some text.
pub fn is_in_file(frame: &Frame<'_>, prefix: &str) -> bool {
    let Place::File(binary, _) = &frame.place else { return false };
    binary.path.rsplit('/').next().is_some_and(|name| name.starts_with(prefix))
}
