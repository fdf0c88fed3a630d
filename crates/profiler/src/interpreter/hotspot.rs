//! HotSpot 8 to 25. All of its frames are on the native stack, and its own tables say where everything is.

mod code_cache;
mod compiled;
mod layout;
mod method;
mod numbers;
mod tables;

use std::sync::Arc;

use binnacle_profile::Kind;

use self::code_cache::{Blob, CodeCache};
use self::compiled::CallSite;
use self::layout::Layout;
use self::method::Methods;
use self::tables::Tables;
use super::cache::Cache;
use super::function::{Function, Position};
use super::runtime_file::RuntimeFile;
use super::traits::{Attached, JitStep, Refusal};
use crate::arch::{self, FRAME_POINTER, INSTRUCTION_POINTER, IS_ARM64, Registers, STACK_POINTER, WORD};
use crate::binary::{Point, Reach, derive_row_in_prologue};
use crate::process::Remote;
use crate::unwind::{Cursor, Thread};

/// In an interpreted frame, in words below the frame pointer: the caller's stack pointer, and the method.
const FRAME_CALLER_STACK: u64 = 1;
const FRAME_METHOD: u64 = 3;
/// The register in which the interpreter keeps its place in the bytecode: `x22` or `r13`.
const BYTECODE_REGISTER: usize = if IS_ARM64 { 22 } else { 13 };
const RAX: usize = 0;

/// Attaches to a HotSpot.
pub fn attach(file: &RuntimeFile<'_>, memory: &Remote) -> Result<Box<dyn Attached>, Refusal> {
    let (release @ 8..=25, _) = file.version()? else { return Err(Refusal::Unsupported) };
    let tables = Tables::read(&file.symbols(&["gHotSpotVM"]), memory)?;
    let layout = Layout::of(release, &tables).ok_or(Refusal::Unsupported)?;
    Ok(Box::new(Hotspot {
        code: CodeCache::read(&tables, memory).ok_or(Refusal::NotReady)?,
        layout,
        methods: Methods::default(),
        call_sites: Cache::default(),
        stubs: Cache::default(),
        unread: Function::unread("Java"),
    }))
}

struct Hotspot {
    layout: Layout,
    code: CodeCache,
    methods: Methods,
    /// By return address.
    call_sites: Cache<u64, CallSite>,
    stubs: Cache<String, Arc<Function>>,
    unread: Arc<Function>,
}

impl Attached for Hotspot {
    fn step(&mut self, cursor: &Cursor, thread: &Thread<'_>) -> Option<JitStep> {
        let address = cursor.point.address();
        if self.code.interpreter.contains(&cursor.point.resumes_at()) {
            return Some(self.leave_interpreted(cursor, thread));
        }
        if !self.code.contains(address) {
            return None;
        }
        if let Point::Calling(return_address) = cursor.point
            && let Some(step) = self.leave_call_site(return_address, cursor, thread)
        {
            return Some(step);
        }
        // If the process has ended, its perf map may still name the frame.
        let blob = self.code.blob_at(address, &self.layout, thread.memory)?;
        Some(if blob.is_method() {
            self.leave_compiled(&blob, cursor, thread)
        } else {
            self.leave_stub(&blob, cursor, thread)
        })
    }

    fn cached_bytes(&self) -> usize {
        self.methods.bytes() + self.call_sites.bytes() + self.stubs.bytes()
    }
}

impl Hotspot {
    /// The caller's registers, if its address can be a return address. The interpreter's follow no call.
    fn if_returning(&self, caller: Option<Registers>, thread: &Thread<'_>) -> Option<Registers> {
        let address = thread.code_address(caller?[INSTRUCTION_POINTER]?);
        if self.code.interpreter.contains(&address) { caller } else { thread.checked(caller?) }
    }

    fn leave_interpreted(&mut self, cursor: &Cursor, thread: &Thread<'_>) -> JitStep {
        let registers = &cursor.registers;
        if let Some(caller) = self.caller_of_entry(cursor, thread) {
            return JitStep {
                caller: Some(caller),
                functions: vec![self.stubs.named(Kind::Jvm, "[method entry]").at(0)],
            };
        }
        let slot = |words| thread.frame_slot(words, cursor);
        let mut caller = thread.linked_caller(cursor);
        // The caller's own stack pointer may be higher than this frame's top, which makes room for local variables.
        if let Some(caller) = &mut caller {
            caller[STACK_POINTER] = caller[STACK_POINTER].max(slot(FRAME_CALLER_STACK));
        }
        let bytecode = match cursor.point {
            Point::Interrupted(_) => registers[BYTECODE_REGISTER],
            Point::Calling(_) => slot(self.layout.frame_bytecode),
        };
        let method = slot(FRAME_METHOD).and_then(|method| self.methods.get(method, &self.layout, thread.memory));
        let position = method.map_or(self.unread.at(0), |method| method.at_address(bytecode.unwrap_or(0)));
        JitStep { caller, functions: vec![position] }
    }

    /// The caller of an interpreted method that is still building its frame.
    ///
    /// On x86-64 the register for the bytecode has the caller's stack pointer until then, and the return address is on top
    /// of the stack or in `rax`. Elsewhere such a sample counts for the nearest interpreted caller.
    fn caller_of_entry(&self, cursor: &Cursor, thread: &Thread<'_>) -> Option<Registers> {
        let (Point::Interrupted(_), false, registers) = (cursor.point, IS_ARM64, &cursor.registers) else {
            return None;
        };
        let caller_stack = registers[BYTECODE_REGISTER].filter(|address| thread.word(*address).is_some())?;
        let (stack, frame) = (registers[STACK_POINTER]?, registers[FRAME_POINTER]?);
        let is_linked = (stack..caller_stack).contains(&frame);
        let frame_pointer = if is_linked { thread.word(frame) } else { Some(frame) };
        let candidates =
            if is_linked { [thread.word(frame + WORD), None] } else { [registers[RAX], thread.word(stack)] };
        candidates
            .into_iter()
            .flatten()
            .find_map(|address| self.if_returning(Some(arch::only(address, caller_stack, frame_pointer)), thread))
    }

    /// Leaves a compiled method that has made a call. Most frames are such, so what they need is cached.
    fn leave_call_site(&mut self, return_address: u64, cursor: &Cursor, thread: &Thread<'_>) -> Option<JitStep> {
        let (layout, memory) = (&self.layout, thread.memory);
        self.call_sites.forget_if(&return_address, |site| site.is_overwritten(layout, memory));
        let site = self.call_sites.get_or_read(return_address, || {
            let blob = self.code.blob_at(cursor.point.address(), layout, memory).filter(Blob::is_method)?;
            CallSite::read(&blob, return_address, layout, &mut self.methods, memory)
        })?;
        Some(JitStep { caller: caller_by_size(site.frame_bytes, cursor, thread), functions: site.functions.clone() })
    }

    fn leave_compiled(&mut self, blob: &Blob, cursor: &Cursor, thread: &Thread<'_>) -> JitStep {
        let read_code = |address, length| thread.memory.bytes(address, length);
        let at_edge = match cursor.point {
            Point::Interrupted(address) if address < blob.frame_complete => {
                let row = derive_row_in_prologue(address..blob.frame_complete, blob.frame_bytes, read_code);
                row.and_then(|row| row.caller(&cursor.registers, thread.stack))
            }
            Point::Interrupted(_) => thread.derived_caller(cursor, Reach::Epilogue),
            Point::Calling(_) => None,
        };
        let caller = self
            .if_returning(at_edge, thread)
            .or_else(|| self.if_returning(caller_by_size(blob.frame_bytes, cursor, thread), thread));
        let functions = self.functions_in(blob, cursor.point, thread.memory);
        JitStep { caller: caller.or_else(|| self.caller_of_stub(blob, cursor, thread)), functions }
    }

    fn functions_in(&mut self, blob: &Blob, point: Point, memory: &Remote) -> Vec<Position> {
        let functions = compiled::functions_at(blob, point, &self.layout, &mut self.methods, memory);
        functions.unwrap_or_else(|| vec![self.unread.at(0)])
    }

    fn leave_stub(&mut self, blob: &Blob, cursor: &Cursor, thread: &Thread<'_>) -> JitStep {
        let is_entry = cursor.point.resumes_at() == self.code.call_stub_return;
        let name = if is_entry { "call_stub" } else { &blob.name };
        JitStep {
            caller: self.caller_of_stub(blob, cursor, thread),
            functions: vec![self.stubs.named(Kind::Jvm, &format!("[{name}]")).at(0)],
        }
    }

    /// Stubs are written by hand, with a frame of a stated size, with a frame pointer, or with no frame.
    fn caller_of_stub(&self, blob: &Blob, cursor: &Cursor, thread: &Thread<'_>) -> Option<Registers> {
        let read = |address| thread.word(address);
        let if_interrupted = |find: &dyn Fn() -> Option<Registers>| match cursor.point {
            Point::Interrupted(_) => self.if_returning(find(), thread),
            Point::Calling(_) => None,
        };
        if_interrupted(&|| thread.derived_caller(cursor, Reach::Function))
            .or_else(|| if_interrupted(&|| arch::caller_of_frameless(&cursor.registers, read)))
            .or_else(|| self.if_returning(caller_by_size(blob.frame_bytes, cursor, thread), thread))
            .or_else(|| self.if_returning(thread.linked_caller(cursor), thread))
    }
}

/// The caller of a complete frame of a known size. Compiled code uses the frame pointer as an ordinary register.
fn caller_by_size(frame_bytes: u64, cursor: &Cursor, thread: &Thread<'_>) -> Option<Registers> {
    let top = cursor.registers[STACK_POINTER].filter(|_| frame_bytes > 0)?.checked_add(frame_bytes)?;
    arch::caller_below(top, |address| thread.word(address))
}
