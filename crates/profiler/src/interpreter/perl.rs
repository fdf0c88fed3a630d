//! Perl 5.32 to 5.44. The offsets are from its headers `sv.h`, `hv.h` and `intrpvar.h`.
//!
//! A frame from the BPF program has the subroutine as `code`, the statement's file as its first detail, and its line.

mod abi;
mod walk;

use std::sync::Arc;

use binnacle_profile::Kind;
use zerocopy::IntoBytes;

use self::abi::{PERL_SUBROUTINE_GLOB, PERL_TOP_LEVEL, PerlLayout};
use super::cache::Cache;
use super::function::{Function, Position};
use super::hosts::Hosts;
use super::runtime_file::RuntimeFile;
use super::thread_data::Search;
use super::traits::{Attached, Frames, Refusal, StillThread, Walker};
use crate::abi::{InterpretedFrame, mix};
use crate::arch::WORD;
use crate::process::{Remote, as_pointer};
use crate::unwind::Frame;

const LOOP: &str = "Perl_runops_standard";
/// The part of an interpreter in which its stack of contexts is searched for. Its place moves from version to version.
const CONTEXTS_WITHIN: std::ops::Range<u64> = 160..320;

/// In the body of a subroutine: its package and its flags. One of those says that it has a name and no glob.
const SUBROUTINE_PACKAGE: u64 = 32;
const SUBROUTINE_FLAGS: u64 = 92;
const IS_NAMED: u32 = 0x8000;
/// In the body of a glob: its name and its package.
const GLOB_NAME: u64 = 32;
const GLOB_PACKAGE: u64 = 40;
/// In a hash: its buckets. In its body: their highest index, and from 5.36 the part that has a package's name.
const HASH_BUCKETS: u64 = 16;
const HASH_LAST_BUCKET: u64 = 24;
const HASH_EXTRAS: u64 = 32;
/// In that part: the number of names, if there are several.
const EXTRAS_NAME_COUNT: u64 = 28;
/// In a key: its length and its text.
const KEY_LENGTH: u64 = 4;
const KEY_TEXT: u64 = 8;
const MAX_NAME_BYTES: u32 = 1024;

/// Attaches to a Perl.
pub fn attach(file: &RuntimeFile<'_>) -> Result<Box<dyn Attached>, Refusal> {
    let (5, minor @ 32..=44) = file.version()? else { return Err(Refusal::Unsupported) };
    let symbols = file.symbols(&["PL_cur", LOOP]);
    let layout = match (symbols.address("PL_curcop"), symbols.address("PL_curstackinfo")) {
        (Ok(statement), Ok(contexts)) => PerlLayout { statement, contexts, ..PerlLayout::default() },
        _ => PerlLayout { first_interpreter: symbols.address("PL_curinterp")?, ..PerlLayout::default() },
    };
    let hosts = Hosts::named(LOOP, &symbols, file);
    let names = Names { has_extras_in_body: minor >= 36, has_file_globs: layout.first_interpreter == 0 };
    Ok(Box::new(Perl { layout, names, hosts, search: Search::default(), functions: Cache::default() }))
}

#[derive(PartialEq, Eq, Hash)]
struct FunctionKey {
    subroutine: u64,
    file: u64,
    fingerprint: u32,
}

struct Perl {
    layout: PerlLayout,
    names: Names,
    hosts: Hosts,
    search: Search,
    functions: Cache<FunctionKey, Arc<Function>>,
}

/// Where an interpreter has its stack of contexts. That starts with the stack of values, which the field before has too.
fn contexts_offset(interpreter: u64, memory: &Remote) -> Option<u64> {
    CONTEXTS_WITHIN.step_by(WORD as usize).find(|offset| {
        let values = memory.pointer(interpreter + offset).and_then(|contexts| memory.pointer(contexts));
        values.is_some() && values == memory.pointer(interpreter + offset - WORD)
    })
}

/// How one build keeps its names.
struct Names {
    has_extras_in_body: bool,
    /// Whether a statement's file is a glob named `_<FILE`, as in a build without threads. Otherwise it is a C string.
    has_file_globs: bool,
}

/// The text of a hash's key, which is how Perl keeps every name. Its flags follow it, and say if it is not Latin-1.
fn read_key(key: u64, memory: &Remote) -> Option<String> {
    let length = memory.u32(key + KEY_LENGTH).filter(|length| *length <= MAX_NAME_BYTES)?;
    let bytes = memory.bytes(key + KEY_TEXT, length as usize)?;
    let is_utf8 = memory.u8(key + KEY_TEXT + u64::from(length) + 1)? & 1 == 1;
    Some(if is_utf8 { String::from_utf8_lossy(&bytes).into() } else { bytes.into_iter().map(char::from).collect() })
}

impl Names {
    fn function(&self, key: &FunctionKey, memory: &Remote) -> Option<Arc<Function>> {
        let file = as_pointer(key.file)?;
        let body = if key.subroutine == PERL_TOP_LEVEL { None } else { Some(memory.pointer(key.subroutine)?) };
        let glob = body.map_or(Some(0), |body| memory.word(body + PERL_SUBROUTINE_GLOB))?;
        if mix(mix(0, glob), memory.word(file)?) != key.fingerprint {
            return None;
        }
        let name = body.map_or(Some("<main>".into()), |body| self.subroutine(body, as_pointer(glob)?, memory))?;
        let file = if self.has_file_globs {
            read_key(memory.pointer(memory.pointer(file)? + GLOB_NAME)?, memory)?.strip_prefix("_<")?.into()
        } else {
            memory.c_text(file)?
        };
        Some(Arc::new(Function { kind: Kind::Perl, name, file }))
    }

    fn subroutine(&self, body: u64, glob: u64, memory: &Remote) -> Option<String> {
        let (name, package) = if memory.u32(body + SUBROUTINE_FLAGS)? & IS_NAMED != 0 {
            (glob, memory.pointer(body + SUBROUTINE_PACKAGE))
        } else {
            let glob_body = memory.pointer(glob)?;
            (memory.pointer(glob_body + GLOB_NAME)?, memory.pointer(glob_body + GLOB_PACKAGE))
        };
        let name = read_key(name, memory)?;
        let package = package.and_then(|package| self.package(package, memory));
        Some(package.map_or(name.clone(), |package| format!("{package}::{name}")))
    }

    fn package(&self, hash: u64, memory: &Remote) -> Option<String> {
        let body = memory.pointer(hash)?;
        let extras = if self.has_extras_in_body {
            body + HASH_EXTRAS
        } else {
            memory.pointer(hash + HASH_BUCKETS)? + (u64::from(memory.u32(body + HASH_LAST_BUCKET)?) + 1) * WORD
        };
        let name = memory.pointer(extras)?;
        read_key(if memory.u32(extras + EXTRAS_NAME_COUNT)? == 0 { name } else { memory.pointer(name)? }, memory)
    }
}

impl Attached for Perl {
    fn walker(&mut self, thread_pointer: u64, memory: &Remote) -> Option<Walker<'_>> {
        if self.layout.contexts == 0 {
            let contexts = contexts_offset(memory.pointer(self.layout.first_interpreter)?, memory)?;
            let is_interpreter = |state| contexts_offset(state, memory) == Some(contexts);
            let thread_slot = self.search.find(thread_pointer, memory, is_interpreter).unwrap_or(0).cast_unsigned();
            self.layout = PerlLayout { thread_slot, statement: contexts - 2 * WORD, contexts, ..self.layout };
        }
        Some(Walker { tag: abi::INTERPRETER_PERL, layout: self.layout.as_bytes() })
    }

    fn walk<'a>(&'a self, thread: StillThread, memory: &'a Remote) -> Frames<'a> {
        Box::new(walk::frames(&self.layout, thread, memory))
    }

    fn symbolize(&mut self, frame: &InterpretedFrame, memory: &Remote) -> Option<Position> {
        let key = || FunctionKey { subroutine: frame.code, file: frame.details[0], fingerprint: frame.fingerprint };
        Some(self.functions.get_or_read(key(), || self.names.function(&key(), memory))?.at(frame.instruction))
    }

    fn is_host(&self, frame: &Frame<'_>) -> bool {
        self.hosts.contains(frame)
    }

    fn cached_bytes(&self) -> usize {
        self.functions.bytes()
    }
}
