//! Where each version of CPython keeps the fields that are read.

use super::abi::WalkLayout;
use super::lines::LineFormat;
use crate::bytes::u64_at;
use crate::interpreter::traits::Refusal;
use crate::process::Remote;

/// The offset of the pointer to the main interpreter in the runtime's state, in 3.11 and 3.12.
const MAIN_INTERPRETER: u64 = 48;
/// The size of an ASCII string's header, from 3.12.
const STRING_HEADER: u32 = 40;
/// The least value of a frame's `owner` that marks an entry frame, from 3.12.
const OWNED_BY_C: u32 = 3;

/// The offsets for one process.
pub struct Layout {
    /// Those that the BPF program needs too.
    pub(super) walk: WalkLayout,
    /// In a code object: the number of its first line.
    pub(super) code_first_line: u32,
    /// In a code object: its first instruction.
    pub(super) code_instructions: u32,
    /// The size of an ASCII string's header.
    pub(super) string_header: u32,
    pub(super) line_format: LineFormat,
}

/// From 3.13 the runtime's state starts with a table of offsets. These are the places in that table that vary by version.
struct TablePlaces {
    next_thread: usize,
    current_frame: usize,
    thread_id: usize,
    /// The entry for a frame's caller, which those for its code and its instruction follow.
    previous_frame: usize,
    frame_owner: usize,
    /// The entry for a code object's file, from which its other entries are at fixed distances.
    code_file: usize,
}

impl TablePlaces {
    const MAGIC: &[u8] = b"xdebugpy";
    const TABLE_BYTES: usize = 512;
    const IS_FREE_THREADED: usize = 16;
    const FIRST_INTERPRETER: usize = 40;
    const FIRST_THREAD: usize = 72;

    fn of(minor: u32) -> Option<Self> {
        match minor {
            13 => Some(Self {
                next_thread: 168,
                current_frame: 184,
                thread_id: 192,
                previous_frame: 232,
                frame_owner: 264,
                code_file: 280,
            }),
            14 => Some(Self {
                next_thread: 192,
                current_frame: 208,
                thread_id: 216,
                previous_frame: 256,
                frame_owner: 288,
                code_file: 320,
            }),
            15 => Some(Self {
                next_thread: 192,
                current_frame: 208,
                thread_id: 240,
                previous_frame: 320,
                frame_owner: 352,
                code_file: 384,
            }),
            _ => None,
        }
    }
}

impl Layout {
    /// The layout of CPython 3.`minor`, whose runtime's state is at `runtime`.
    pub fn of(minor: u32, runtime: u64, memory: &Remote) -> Result<Self, Refusal> {
        match minor {
            8 | 9 => Ok(Self::before_3_11(runtime, 104, LineFormat::Starts)),
            10 => Ok(Self::before_3_11(runtime, 96, LineFormat::Ranges)),
            11 => Ok(Self::of_3_11(runtime)),
            12 => Ok(Self::of_3_12(runtime)),
            _ => {
                let places = TablePlaces::of(minor).ok_or(Refusal::Unsupported)?;
                let table = memory.bytes(runtime, TablePlaces::TABLE_BYTES).ok_or(Refusal::NotReady)?;
                Self::published(&places, runtime, &table).ok_or(Refusal::Unsupported)
            }
        }
    }

    /// The offsets are from the versions' headers.
    fn before_3_11(runtime: u64, instruction: u32, line_format: LineFormat) -> Self {
        let walk = WalkLayout {
            main_interpreter: runtime.wrapping_add(40),
            first_thread: 8,
            next_thread: 8,
            thread_id: 176,
            current_frame: 24,
            previous_frame: 24,
            code: 32,
            instruction,
            code_name: 112,
            code_file: 104,
            code_lines: 120,
            ..WalkLayout::default()
        };
        Self { walk, code_first_line: 40, code_instructions: 0, string_header: 48, line_format }
    }

    /// The offsets are from the version's headers.
    fn of_3_11(runtime: u64) -> Self {
        let walk = WalkLayout {
            main_interpreter: runtime.wrapping_add(MAIN_INTERPRETER),
            thread_slot: 0,
            first_thread: 16,
            next_thread: 8,
            thread_id: 152,
            current_frame: 56,
            has_cframe: 1,
            cframe_current: 8,
            cframe_previous: 16,
            previous_frame: 48,
            code: 32,
            instruction: 56,
            code_name: 128,
            code_file: 112,
            code_lines: 136,
            entry_mark: 68,
            min_entry_mark: 1,
            has_shim: 0,
        };
        Self {
            walk,
            code_first_line: 72,
            code_instructions: 184,
            string_header: 48,
            line_format: LineFormat::Locations,
        }
    }

    /// The offsets are from the version's headers.
    fn of_3_12(runtime: u64) -> Self {
        let walk = WalkLayout {
            first_thread: 72,
            thread_id: 136,
            cframe_current: 0,
            cframe_previous: 0,
            previous_frame: 8,
            code: 0,
            entry_mark: 70,
            min_entry_mark: OWNED_BY_C,
            has_shim: 1,
            ..Self::of_3_11(runtime).walk
        };
        Self {
            walk,
            code_first_line: 68,
            code_instructions: 192,
            string_header: STRING_HEADER,
            line_format: LineFormat::Locations,
        }
    }

    /// Reads the offsets from the process's own table.
    fn published(places: &TablePlaces, runtime: u64, table: &[u8]) -> Option<Self> {
        let entry = |place: usize| u32::try_from(u64_at(table, place)?).ok();
        // A free-threaded build has other object headers, and runs copies of the bytecode.
        if !table.starts_with(TablePlaces::MAGIC) || entry(TablePlaces::IS_FREE_THREADED)? != 0 {
            return None;
        }
        let walk = WalkLayout {
            // The pointer to the main interpreter follows that to the first.
            main_interpreter: runtime.wrapping_add(u64::from(entry(TablePlaces::FIRST_INTERPRETER)?) + 8),
            first_thread: entry(TablePlaces::FIRST_THREAD)?,
            next_thread: entry(places.next_thread)?,
            thread_id: entry(places.thread_id)?,
            current_frame: entry(places.current_frame)?,
            previous_frame: entry(places.previous_frame)?,
            code: entry(places.previous_frame + 8)?,
            instruction: entry(places.previous_frame + 16)?,
            code_file: entry(places.code_file)?,
            code_name: entry(places.code_file + 16)?,
            code_lines: entry(places.code_file + 24)?,
            entry_mark: entry(places.frame_owner)?,
            min_entry_mark: OWNED_BY_C,
            has_shim: 1,
            ..WalkLayout::default()
        };
        Some(Self {
            walk,
            code_first_line: entry(places.code_file + 32)?,
            code_instructions: entry(places.code_file + 64)?,
            string_header: STRING_HEADER,
            line_format: LineFormat::Locations,
        })
    }
}
