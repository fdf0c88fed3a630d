//! Where one V8 keeps the fields that are read. It exports most as constants, made by `gen-postmortem-metadata.py`.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::bytes::u32_at;
use crate::interpreter::runtime_file::RuntimeFile;

const PREFIX: &str = "v8dbg_";

/// The types of objects, and the offsets of their fields. Those that no version has changed are in the code that reads them.
pub struct Layout {
    pub function_types: RangeInclusive<u16>,
    pub shared_type: u16,
    pub scope_type: u16,
    pub script_type: u16,
    pub bytecode_type: u16,
    /// That of the object that holds machine code. Before V8 11 it is the code's description too.
    pub instructions_type: u16,
    pub has_separate_instructions: bool,
    /// The types of arrays of bytes, and of arrays of objects.
    pub bytes_types: [u16; 2],
    pub array_types: [u16; 2],

    /// In a function: what it shares with its other closures. The next two are in that.
    pub function_shared: u64,
    pub shared_name: u64,
    pub shared_script: u64,
    /// In a scope: the index of its first variable.
    pub scope_variables: u64,
    /// In bytecode: its table of positions, and its first instruction.
    pub bytecode_positions: u64,
    pub bytecode_start: u64,
    /// In the object that holds machine code: its first instruction.
    pub instructions_start: u64,
    /// In the description of machine code: its size.
    pub instructions_size: u64,
    /// In the deoptimization data: the indexes of its constants, its function and its inlined calls.
    pub literals_index: u64,
    pub shared_index: u64,
    pub inlined_index: u64,
}

impl Layout {
    /// Reads the constants from V8's file. `None` if one is missing, or if V8 compresses its pointers.
    pub fn read(file: &RuntimeFile<'_>) -> Option<Self> {
        let symbols = file.symbols(&[PREFIX]);
        // A field's constant ends with the field's type, which changes from version to version.
        let short_name =
            |name: &str| name.trim_start_matches(PREFIX).split("__").take(2).collect::<Vec<_>>().join("__");
        let addresses: HashMap<_, _> = symbols.in_file().map(|(name, range)| (short_name(name), range.start)).collect();
        let constant = |name: &str| u32_at(&file.binary.bytes_at(*addresses.get(name)?, 4)?, 0).map(u64::from);
        let types: HashMap<_, _> =
            addresses.keys().filter_map(|name| Some((name.strip_prefix("type_")?.split("__").next()?, name))).collect();
        let type_of = |class: &str| u16::try_from(constant(types.get(class)?)?).ok();
        let either = |usual, trusted| Some([type_of(usual)?, type_of(trusted).or(type_of(usual))?]);
        let first_of = |names: &[&str]| names.iter().find_map(|name| constant(name));

        // With compressed pointers, the header of an array is half as long.
        if constant("class_FixedArray__data")? != 16 {
            return None;
        }
        let first_function = type_of("JSFunction")?;
        let has_wrapper = constant("class_BytecodeArray__wrapper").is_some();
        Some(Self {
            // The types of classes and of the built-in constructors follow that of plain functions.
            function_types: first_function..=first_function.checked_add(16)?,
            shared_type: type_of("SharedFunctionInfo")?,
            scope_type: type_of("ScopeInfo")?,
            script_type: type_of("Script")?,
            bytecode_type: type_of("BytecodeArray")?,
            instructions_type: type_of("InstructionStream").or(type_of("Code"))?,
            has_separate_instructions: type_of("InstructionStream").is_some(),
            bytes_types: either("ByteArray", "TrustedByteArray")?,
            array_types: either("FixedArray", "ProtectedFixedArray")?,
            function_shared: constant("class_JSFunction__shared")?,
            shared_name: constant("class_SharedFunctionInfo__name_or_scope_info")?,
            shared_script: first_of(&[
                "class_SharedFunctionInfo__script",
                "class_SharedFunctionInfo__script_or_debug_info",
            ])?,
            scope_variables: constant("scopeinfo_idx_first_vars")?,
            // These two are from `objects/bytecode-array.tq`. Before the wrapper, the constant for the start is rounded up.
            bytecode_positions: if has_wrapper { 24 } else { 32 },
            bytecode_start: if has_wrapper { constant("class_BytecodeArray__data")? } else { 54 },
            instructions_start: first_of(&[
                "class_InstructionStream__instruction_start",
                "class_Code__instruction_start",
            ])?,
            // Node.js 20 does not export this.
            instructions_size: constant("class_Code__instruction_size").unwrap_or(56),
            // Node.js 18 exports none of these.
            literals_index: constant("DeoptimizationDataLiteralArrayIndex").unwrap_or(2),
            shared_index: constant("DeoptimizationDataOptimizationIdIndex").unwrap_or(5) + 1,
            inlined_index: constant("DeoptimizationDataInliningPositionsIndex").unwrap_or(7),
        })
    }
}
