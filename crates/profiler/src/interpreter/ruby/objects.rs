//! Ruby's strings and classes. The offsets are from `vm_core.h`, `internal/class.h` and each version's own accessors.

use crate::arch::WORD;
use crate::process::{Remote, as_pointer};

/// The types that the lowest five bits of an object's flags give.
const TYPE: u64 = 0x1f;
const CLASS: u64 = 0x02;
const MODULE: u64 = 0x03;
const STRING: u64 = 0x05;
const ARRAY: u64 = 0x07;
const INTERNAL: u64 = 0x1a;
/// The kinds of internal objects that the first four user flags give.
const SPECIAL_VARIABLES: u64 = 2;
const METHOD_ENTRY: u64 = 6;
pub const SEQUENCE: u64 = 7;
/// The first two flags whose meaning depends on the type.
const USER_0: u64 = 1 << 12;
const USER_1: u64 = 1 << 13;
/// In a string: its length, and its text or the pointer to that.
const STRING_LENGTH: u64 = 16;
const STRING_TEXT: u64 = 24;
/// In an array: its items if it is short, and otherwise the pointer to them.
const ARRAY_OWN_ITEMS: u64 = 16;
const ARRAY_ITEMS: u64 = 32;
/// In a method's entry: the class or module that defines it.
const ENTRY_OWNER: u64 = 32;

/// Where a class keeps its name, and a singleton class the object that it belongs to.
enum ClassFields {
    /// As its first instance variable, in a table.
    InTable,
    /// As its first instance variable, in an array.
    InArray,
    Fixed {
        name: u64,
        attached: u64,
    },
}

/// What varies by version.
pub struct Version {
    /// The size of a frame.
    pub frame_bytes: u64,
    /// In the body of a sequence: its table of lines.
    pub body_lines: u64,
    /// Whether a short string has its length in its flags, and its text where a long one has its length.
    has_length_in_flags: bool,
    singleton_flag: u64,
    class_fields: ClassFields,
}

impl Version {
    /// The offsets of a version, if it is known.
    pub fn of(version: (u32, u32)) -> Option<Self> {
        let newest = Self {
            frame_bytes: 56,
            body_lines: 112,
            has_length_in_flags: false,
            singleton_flag: USER_1,
            class_fields: ClassFields::Fixed { name: 152, attached: 136 },
        };
        let fields_of_3_3 = ClassFields::Fixed { name: 152, attached: 128 };
        let of_3_2 = Self { frame_bytes: 64, singleton_flag: USER_0, class_fields: ClassFields::InArray, ..newest };
        Some(match version {
            (3, 1) => Self { body_lines: 120, has_length_in_flags: true, class_fields: ClassFields::InTable, ..of_3_2 },
            (3, 2) => of_3_2,
            (3, 3) => Self { singleton_flag: USER_0, class_fields: fields_of_3_3, ..newest },
            (3, 4) => Self { class_fields: fields_of_3_3, ..newest },
            (4, 0) => newest,
            _ => return None,
        })
    }

    /// The text of a string.
    pub fn string(&self, object: u64, memory: &Remote) -> Option<String> {
        let flags = flags_of(object, memory).filter(|flags| flags & TYPE == STRING)?;
        match (flags & USER_1 != 0, self.has_length_in_flags) {
            (true, _) => memory.text(memory.pointer(object + STRING_TEXT)?, memory.word(object + STRING_LENGTH)?),
            (false, true) => memory.text(object + STRING_LENGTH, (flags >> 14) & 0x1f),
            (false, false) => memory.text(object + STRING_TEXT, memory.word(object + STRING_LENGTH)?),
        }
    }

    /// A file's name, which is a string or the first of an array of two.
    pub fn path(&self, object: u64, memory: &Remote) -> Option<String> {
        let flags = flags_of(object, memory)?;
        if flags & TYPE != ARRAY {
            return self.string(object, memory);
        }
        let items =
            if flags & USER_1 != 0 { object + ARRAY_OWN_ITEMS } else { memory.pointer(object + ARRAY_ITEMS)? };
        self.string(memory.pointer(items)?, memory)
    }

    /// What goes before the name of a class's method: `Class#`, or `Class.` for a method of the class itself.
    pub fn method_prefix(&self, owner: u64, memory: &Remote) -> Option<String> {
        let flags = flags_of(owner, memory)?;
        if flags & TYPE == CLASS && flags & self.singleton_flag != 0 {
            return Some(self.class_name(self.attached_object(owner, memory)?, memory)? + ".");
        }
        Some(self.class_name(owner, memory)? + "#")
    }

    fn class_name(&self, class: u64, memory: &Remote) -> Option<String> {
        flags_of(class, memory).filter(|flags| matches!(flags & TYPE, CLASS | MODULE))?;
        let name = self.string(self.name_object(class, memory)?, memory)?;
        // A class that was named late may have another string as its first variable.
        let is_constant = name.starts_with(char::is_uppercase)
            && name.chars().all(|each| each.is_alphanumeric() || "_:".contains(each));
        is_constant.then_some(name)
    }

    /// The object that a singleton class belongs to. Where that is a variable, it is the first, as a class's name is.
    fn attached_object(&self, class: u64, memory: &Remote) -> Option<u64> {
        match self.class_fields {
            ClassFields::Fixed { attached, .. } => memory.pointer(class + attached),
            ClassFields::InTable | ClassFields::InArray => self.name_object(class, memory),
        }
    }

    fn name_object(&self, class: u64, memory: &Remote) -> Option<u64> {
        let follow =
            |offsets: &[u64]| offsets.iter().try_fold(class, |address, offset| memory.pointer(address + offset));
        match self.class_fields {
            // These lead to the class's extension, its table, that table's entries, and the first one's value.
            ClassFields::InTable => follow(&[24, 8, 48, 16]),
            ClassFields::InArray => follow(&[32, 0]),
            ClassFields::Fixed { name, .. } => follow(&[name]),
        }
    }
}

/// The class or module that defines the method with an entry.
pub fn owner_of(mut entry: u64, memory: &Remote) -> Option<u64> {
    // A method that has matched a regular expression keeps its entry among its special variables.
    if is_internal(entry, SPECIAL_VARIABLES, memory) {
        entry = memory.pointer(entry + WORD)?;
    }
    is_internal(entry, METHOD_ENTRY, memory).then(|| memory.pointer(entry + ENTRY_OWNER))?
}

fn flags_of(object: u64, memory: &Remote) -> Option<u64> {
    memory.word(as_pointer(object).filter(|object| object % WORD == 0)?)
}

/// Whether an object is one of the interpreter's own, of some kind.
pub fn is_internal(object: u64, kind: u64, memory: &Remote) -> bool {
    flags_of(object, memory).is_some_and(|flags| flags & TYPE == INTERNAL && (flags >> 12) & 0xf == kind)
}
