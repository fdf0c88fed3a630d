//! CPython 3.11 to 3.15. The BPF program walks its frames; this tells it how, and names what it found.

mod code;

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use zerocopy::{Immutable, IntoBytes};

pub use self::code::{Code, line_at};
use crate::process::{Process, Subject};
use crate::sample::{ProcessKey, PythonFrame};

const CODE_BYTES: usize = 8 << 20;
const MOST_INTERPRETERS: usize = 4096;

/// The BPF program's `struct python_layout`, which says what the fields mean.
#[derive(Clone, Copy, Default, Immutable, IntoBytes)]
#[repr(C)]
pub struct Layout {
    start_time: u64,
    exec_id: u64,
    interpreter: u64,
    first_thread: u32,
    next_thread: u32,
    thread_id: u32,
    current: u32,
    has_cframe: u32,
    cframe_current: u32,
    cframe_previous: u32,
    previous: u32,
    code: u32,
    instruction: u32,
    code_name: u32,
    code_file: u32,
    code_lines: u32,
    mark: u32,
    entry_mark: u32,
    has_shim: u32,
}

/// Offsets in a code object, and the size of a string's header.
#[derive(Clone, Copy)]
pub struct CodeLayout {
    file: u32,
    name: u32,
    lines: u32,
    first_line: u32,
    instructions: u32,
    string: u32,
}

/// A process's memory. It changes as it is read, and may hold anything.
pub struct Memory(pub File);

impl Memory {
    fn of(pid: u32) -> Option<Self> {
        File::open(format!("/proc/{pid}/mem")).ok().map(Self)
    }

    fn read(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.0.read_exact_at(&mut bytes, address).ok().map(|()| bytes)
    }

    fn word(&self, base: u64, offset: u32) -> Option<u64> {
        crate::bytes_at(&self.read(base.checked_add(offset.into())?, 8)?, 0).map(u64::from_le_bytes)
    }
}

/// From the headers of each version.
fn fixed_layouts(minor: u8, runtime: u64) -> (Layout, CodeLayout) {
    let shared = Layout {
        interpreter: runtime.wrapping_add(48),
        next_thread: 8,
        current: 56,
        has_cframe: 1,
        instruction: 56,
        code_name: 128,
        code_file: 112,
        code_lines: 136,
        ..Layout::default()
    };
    let code = CodeLayout {
        file: shared.code_file,
        name: shared.code_name,
        lines: shared.code_lines,
        first_line: 68,
        instructions: 192,
        string: 40,
    };
    match minor {
        11 => (
            Layout {
                first_thread: 16,
                thread_id: 152,
                cframe_current: 8,
                cframe_previous: 16,
                previous: 48,
                code: 32,
                mark: 68,
                entry_mark: 1,
                ..shared
            },
            CodeLayout { first_line: 72, instructions: 184, string: 48, ..code },
        ),
        _ => (
            Layout { first_thread: 72, thread_id: 136, previous: 8, mark: 70, entry_mark: 3, has_shim: 1, ..shared },
            code,
        ),
    }
}

/// From 3.13 the runtime starts with a table of offsets. The places in that table are fixed for each version.
fn published_layouts(minor: u8, runtime: u64, memory: &Memory) -> Option<(Layout, CodeLayout)> {
    let [next, current, id, frame, owner, code] = match minor {
        13 => [168, 184, 192, 232, 264, 280],
        14 => [192, 208, 216, 256, 288, 320],
        15 => [192, 208, 240, 320, 352, 384],
        _ => return None,
    };
    let table = memory.read(runtime, 512).filter(|table| table.starts_with(b"xdebugpy"))?;
    let offset = |at: usize| u32::try_from(u64::from_le_bytes(crate::bytes_at(&table, at)?)).ok();
    // A free-threaded build has other object headers, and runs copies of the bytecode.
    offset(16).filter(|is_free_threaded| *is_free_threaded == 0)?;
    let layout = Layout {
        // The main interpreter follows the head of their list.
        interpreter: runtime.wrapping_add(u64::from(offset(40)?) + 8),
        first_thread: offset(72)?,
        next_thread: offset(next)?,
        thread_id: offset(id)?,
        current: offset(current)?,
        previous: offset(frame)?,
        code: offset(frame + 8)?,
        instruction: offset(frame + 16)?,
        code_name: offset(code + 16)?,
        code_file: offset(code)?,
        code_lines: offset(code + 24)?,
        mark: offset(owner)?,
        entry_mark: 3,
        has_shim: 1,
        ..Layout::default()
    };
    let (file, lines, first_line, instructions) =
        (layout.code_file, layout.code_lines, offset(code + 32)?, offset(code + 64)?);
    Some((layout, CodeLayout { file, name: layout.code_name, lines, first_line, instructions, string: 40 }))
}

fn layouts(subject: &Subject) -> Option<(Layout, CodeLayout)> {
    let is_candidate =
        |path: &str| path.rsplit('/').next().is_some_and(|name| name.trim_start_matches("lib").starts_with("python"));
    let mut candidates = subject.image.binaries().filter(|(binary, _)| is_candidate(&binary.path));
    let (version, runtime) = candidates
        .find_map(|(binary, bias)| binary.python().map(|[version, runtime]| (version, runtime.wrapping_add(bias()))))?;
    match version.to_be_bytes()[4..6] {
        [3, minor] => layouts_of(minor, runtime, || Memory::of(subject.process.key.pid)),
        _ => None,
    }
}

/// `runtime` is the address of the runtime's state.
pub fn layouts_of(minor: u8, runtime: u64, memory: impl FnOnce() -> Option<Memory>) -> Option<(Layout, CodeLayout)> {
    if matches!(minor, 11 | 12) {
        Some(fixed_layouts(minor, runtime))
    } else {
        published_layouts(minor, runtime, &memory()?)
    }
}

type Program = (ProcessKey, u64);

fn program(process: &Process) -> Program {
    (process.key, process.exec_id)
}

/// Both maps start afresh when they are full.
#[derive(Default)]
pub struct Interpreters {
    layouts: HashMap<Program, CodeLayout>,
    codes: HashMap<(Program, u64, u32), Arc<Code>>,
    code_bytes: usize,
}

impl Interpreters {
    /// What the BPF program needs, if the process is a CPython that is known.
    pub fn layout(subject: &Subject) -> Option<Layout> {
        Some(Layout {
            start_time: subject.process.key.start_time,
            exec_id: subject.process.exec_id,
            ..layouts(subject)?.0
        })
    }

    /// The function and the line. `None` if the code object, or its process, is gone.
    pub fn resolve(&mut self, subject: &Subject, frame: &PythonFrame) -> Option<(Arc<Code>, u32)> {
        let program = program(&subject.process);
        if self.layouts.len() >= MOST_INTERPRETERS || self.code_bytes >= CODE_BYTES {
            *self = Self::default();
        }
        let layout = match self.layouts.get(&program) {
            Some(layout) => *layout,
            None => *self.layouts.entry(program).or_insert(layouts(subject)?.1),
        };
        let key = (program, frame.code, frame.fingerprint);
        if !self.codes.contains_key(&key) {
            let code = Code::read(&Memory::of(program.0.pid)?, frame, &layout)?;
            self.code_bytes += code.bytes();
            self.codes.insert(key, code.into());
        }
        let code = self.codes.get(&key)?;
        Some((code.clone(), code.line(frame.instruction.saturating_sub(layout.instructions) / 2)))
    }
}
