//! Call frame information from `.eh_frame`. Only its index is kept; a function's entry is read when it is needed.

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, EhFrame, EhFrameHdr, EhFrameOffset, EvaluationResult, LittleEndian, RegisterRule,
    UnwindContext, UnwindExpression, UnwindSection,
};

use super::Source;
use super::elf::Elf;
use crate::arch::{INSTRUCTION_POINTER, REGISTERS, STACK_POINTER, WORD};
use crate::sample::Stack;
use crate::unwind::Registers;

const LARGEST_ENTRY: u32 = 1 << 17;
const LONGEST_EXPRESSION: usize = 64;
const ENCODING: gimli::Encoding =
    gimli::Encoding { address_size: WORD as u8, format: gimli::Format::Dwarf32, version: 4 };

pub enum Index {
    /// The file's own `.eh_frame_hdr`, with its address.
    Header(Vec<u8>, u64),
    /// For a static executable, which has none: the address of each function and of its entry.
    Scanned(Vec<(u64, u64)>),
}

enum Rule {
    Undefined,
    /// A register's value plus an offset.
    Register(usize, i64),
    /// Saved at an offset from the frame's base.
    Saved(i64),
    /// The frame's base plus an offset.
    Base(i64),
    Expression(Box<[u8]>),
    SavedAtExpression(Box<[u8]>),
}

/// How to restore the caller's registers at one address.
pub struct Row {
    base: Rule,
    rules: Vec<(usize, Rule)>,
    pub(super) is_signal: bool,
}

impl Index {
    pub fn read(source: &Source, elf: &Elf) -> Self {
        let header = elf
            .eh_frame_header
            .and_then(|header| Some(Self::Header(source.read(header.offset, header.size)?, header.address)));
        header.unwrap_or_else(|| Self::Scanned(scan(source, elf).unwrap_or_default()))
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Header(bytes, _) => bytes.len(),
            Self::Scanned(entries) => size_of_val(&entries[..]),
        }
    }

    fn entry_address(&self, address: u64) -> Option<u64> {
        match self {
            Self::Header(bytes, at) => {
                let bases = BaseAddresses::default().set_eh_frame_hdr(*at);
                let header = EhFrameHdr::new(bytes, LittleEndian).parse(&bases, WORD as u8).ok()?;
                header.table()?.lookup(address, &bases).ok()?.direct().ok()
            }
            Self::Scanned(entries) => Some(entries[..entries.partition_point(|entry| entry.0 <= address)].last()?.1),
        }
    }

    pub fn row(&self, source: &Source, elf: &Elf, address: u64) -> Option<Row> {
        let read = |offset| {
            source.read(
                offset,
                u64::from(source.half_word(offset).filter(|length| (4..LARGEST_ENTRY).contains(length))?) + 4,
            )
        };
        let entry_address = self.entry_address(address)?;
        let offset = elf.offset_of(entry_address)?;
        let mut entry = read(offset)?;
        let mut section = read((offset + 4).checked_sub(u32::from_le_bytes(crate::bytes_at(&entry, 4)?).into())?)?;
        // The entry and the common one that it points back to make a section of their own, placed so that the entry
        // keeps its address.
        let common = section.len();
        entry[4..8].copy_from_slice(&(common as u32 + 4).to_le_bytes());
        section.append(&mut entry);
        let bases = BaseAddresses::default().set_eh_frame(entry_address.wrapping_sub(common as u64));
        let frames = EhFrame::new(&section, LittleEndian);
        let entry = frames.fde_from_offset(&bases, EhFrameOffset(common), EhFrame::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&frames, &bases, &mut context, address).ok()?;
        let bytes = |expression: &UnwindExpression<usize>| {
            Some(
                section
                    .get(expression.offset..)?
                    .get(..expression.length)
                    .filter(|bytes| bytes.len() <= LONGEST_EXPRESSION)?
                    .into(),
            )
        };
        let base = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => Rule::Register(register.0.into(), *offset),
            CfaRule::Expression(expression) => Rule::Expression(bytes(expression)?),
        };
        let mut rules = Vec::new();
        for (register, rule) in row.registers().filter(|(register, _)| usize::from(register.0) < REGISTERS) {
            let rule = match rule {
                RegisterRule::SameValue => continue,
                RegisterRule::Offset(offset) => Rule::Saved(*offset),
                RegisterRule::ValOffset(offset) => Rule::Base(*offset),
                RegisterRule::Register(other) => Rule::Register(other.0.into(), 0),
                RegisterRule::Expression(expression) => Rule::SavedAtExpression(bytes(expression)?),
                RegisterRule::ValExpression(expression) => Rule::Expression(bytes(expression)?),
                _ => Rule::Undefined,
            };
            rules.push((register.0.into(), rule));
        }
        Some(Row { base, rules, is_signal: entry.is_signal_trampoline() })
    }
}

fn scan(source: &Source, elf: &Elf) -> Option<Vec<(u64, u64)>> {
    let section = elf.section(".eh_frame")?;
    let bytes = source.read(section.offset, section.size)?;
    let (frames, bases) = (EhFrame::new(&bytes, LittleEndian), BaseAddresses::default().set_eh_frame(section.address));
    let (mut entries, mut found) = (frames.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(entry) = partial.parse(EhFrame::cie_from_offset)
        {
            found.push((entry.initial_address(), section.address.wrapping_add(entry.offset() as u64)));
        }
    }
    found.sort_unstable();
    Some(found)
}

fn evaluate(bytes: &[u8], base: Option<u64>, registers: &Registers, stack: &Stack) -> Option<u64> {
    let mut evaluation = gimli::Expression(gimli::EndianSlice::new(bytes, LittleEndian)).evaluation(ENCODING);
    evaluation.set_max_iterations(LONGEST_EXPRESSION as u32);
    base.into_iter().for_each(|base| evaluation.set_initial_value(base));
    let mut state = evaluation.evaluate().ok()?;
    loop {
        state = match state {
            EvaluationResult::Complete => return evaluation.value_result()?.to_u64(u64::MAX).ok(),
            EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                evaluation.resume_with_memory(gimli::Value::Generic(stack.word(address)?))
            }
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(gimli::Value::Generic((*registers.get(usize::from(register.0))?)?))
            }
            _ => return None,
        }
        .ok()?;
    }
}

impl Rule {
    fn value(&self, base: Option<u64>, registers: &Registers, stack: &Stack) -> Option<u64> {
        match self {
            Self::Undefined => None,
            Self::Register(register, offset) => Some((*registers.get(*register)?)?.wrapping_add_signed(*offset)),
            Self::Saved(offset) => stack.word(base?.wrapping_add_signed(*offset)),
            Self::Base(offset) => Some(base?.wrapping_add_signed(*offset)),
            Self::Expression(bytes) => evaluate(bytes, base, registers, stack),
            Self::SavedAtExpression(bytes) => stack.word(evaluate(bytes, base, registers, stack)?),
        }
    }
}

impl Row {
    /// A program's or a thread's first function says that it has no return address.
    pub fn is_outermost(&self) -> bool {
        !self.rules.iter().any(|(register, rule)| *register == INSTRUCTION_POINTER && !matches!(rule, Rule::Undefined))
    }

    pub fn caller(&self, registers: &Registers, stack: &Stack) -> Option<Registers> {
        let base = Some(self.base.value(None, registers, stack)?);
        let mut caller = *registers;
        caller[STACK_POINTER] = base;
        for (register, rule) in &self.rules {
            caller[*register] = rule.value(base, registers, stack);
        }
        Some(caller)
    }
}
