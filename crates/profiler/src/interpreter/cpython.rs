//! CPython 3.11 to 3.15.

mod abi;
mod code;
mod layout;
mod lines;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use binnacle_linux::memory::Memory;
use zerocopy::IntoBytes;

pub use self::code::Code;
pub use self::layout::Layout;
pub use self::lines::line_at;
use super::traits::{Attached, Interpreter, Position};
use crate::abi::InterpretedFrame;
use crate::process::{Image, LoadedFile, Process};

/// The CPython runtime.
pub struct Cpython;

/// A CPython that a process has loaded.
struct Loaded {
    /// The version, as in `sys.hexversion`.
    version: u64,
    /// The address of the runtime's state in the process.
    runtime: u64,
}

impl Loaded {
    fn from_file(file: &LoadedFile) -> Option<Self> {
        let name = file.binary.path.rsplit('/').next()?;
        if !name.trim_start_matches("lib").starts_with("python") {
            return None;
        }
        // Versions before 3.11 do not export this.
        let version = file.binary.word_at(file.binary.variable("Py_Version")?)?;
        Some(Self { version, runtime: file.to_process_address(file.binary.variable("_PyRuntime")?) })
    }
}

impl Interpreter for Cpython {
    fn tag(&self) -> u64 {
        abi::INTERPRETER_CPYTHON
    }

    fn unread_marker(&self) -> &'static str {
        "[unread Python frame]"
    }

    fn attach(&self, process: &Process, image: &Image) -> Option<Box<dyn Attached>> {
        let Loaded { version, runtime } = image.files().iter().find_map(Loaded::from_file)?;
        let [.., 3, minor, _micro, _release] = version.to_be_bytes() else { return None };
        let pid = process.key.pid;
        let layout = Layout::of(minor, runtime, || Memory::of(pid))?;
        Some(Box::new(CpythonProcess { pid, layout, codes: HashMap::new(), cached_bytes: 0 }))
    }
}

#[derive(PartialEq, Eq, Hash)]
struct CodeKey {
    address: u64,
    fingerprint: u32,
}

struct CpythonProcess {
    pid: u32,
    layout: Layout,
    codes: HashMap<CodeKey, Code>,
    cached_bytes: usize,
}

impl Attached for CpythonProcess {
    fn bpf_layout(&self) -> Option<&[u8]> {
        Some(self.layout.walk.as_bytes())
    }

    fn symbolize(&mut self, frame: &InterpretedFrame) -> Option<Position> {
        let code = match self.codes.entry(CodeKey { address: frame.code, fingerprint: frame.fingerprint }) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let code = Code::read(&Memory::of(self.pid)?, frame.code, frame.fingerprint, &self.layout)?;
                self.cached_bytes += code.bytes();
                new.insert(code)
            }
        };
        Some(code.position(frame.instruction, &self.layout))
    }

    fn cached_bytes(&self) -> usize {
        self.cached_bytes
    }
}
