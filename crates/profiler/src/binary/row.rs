//! One row of an unwind table: the rules that restore a caller's registers.
//!
//! The table names the column that holds the return address. Where a call pushes that address, the column is the
//! instruction pointer's, and every frame has a rule for it. Otherwise it is a link register, which holds the address
//! until the function saves it elsewhere.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameOffset, EndianSlice, EvaluationResult, LittleEndian, RegisterRule,
    UnwindContext, UnwindExpression, UnwindSection, Value,
};

use crate::arch::{INSTRUCTION_POINTER, LINK_REGISTER, REGISTERS, Registers, STACK_POINTER, WORD};
use crate::sample::Stack;

const MAX_EXPRESSION_BYTES: usize = 64;
const ENCODING: gimli::Encoding =
    gimli::Encoding { address_size: WORD as u8, format: gimli::Format::Dwarf32, version: 4 };

/// How to find one value. The frame's base is what DWARF calls the canonical frame address.
pub(super) enum Rule {
    /// It is lost.
    Undefined,
    /// It is a register's value plus an offset.
    Register { register: usize, offset: i64 },
    /// It is saved at an offset from the frame's base.
    Saved(i64),
    /// It is saved at an offset from a register's value.
    SavedAt { register: usize, offset: i64 },
    /// It is the frame's base plus an offset.
    Base(i64),
    /// It is the result of a DWARF expression.
    Expression(Box<[u8]>),
    /// It is saved at the address that a DWARF expression gives.
    SavedAtExpression(Box<[u8]>),
}

/// A register that the function has changed, and how to find the caller's value.
struct Restore {
    register: usize,
    rule: Rule,
}

/// How to restore the caller's registers at one address.
pub struct Row {
    function: Range<u64>,
    base: Rule,
    restores: Vec<Restore>,
    /// The register in which a call leaves its return address. `None` if the call pushes it.
    link_register: Option<usize>,
    is_signal: bool,
}

impl Row {
    /// The row for `address`, from the function's entry at `entry_offset` in an `.eh_frame` section.
    pub(super) fn parse(section: &[u8], section_address: u64, entry_offset: usize, address: u64) -> Option<Self> {
        let bases = BaseAddresses::default().set_eh_frame(section_address);
        let mut frames = EhFrame::new(section, LittleEndian);
        // This admits the instruction that marks a signed return address. No table for x86-64 has its number.
        frames.set_vendor(gimli::Vendor::AArch64);
        Self::from_entry(&frames, section, &bases, EhFrameOffset(entry_offset), address)
    }

    /// The row for `address`, from a function's entry in either kind of section. `section` has that section's bytes.
    pub(super) fn from_entry<'a, Frames: UnwindSection<EndianSlice<'a, LittleEndian>>>(
        frames: &Frames,
        section: &[u8],
        bases: &BaseAddresses,
        entry: Frames::Offset,
        address: u64,
    ) -> Option<Self> {
        let entry = frames.fde_from_offset(bases, entry, Frames::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(frames, bases, &mut context, address).ok()?;

        let base = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                Rule::Register { register: register.0.into(), offset: *offset }
            }
            CfaRule::Expression(expression) => Rule::Expression(expression_bytes(expression, section)?),
        };
        let mut restores = Vec::new();
        for (register, rule) in row.registers() {
            let register = usize::from(register.0);
            if register < REGISTERS && !matches!(rule, RegisterRule::SameValue) {
                restores.push(Restore { register, rule: Rule::of(rule, section)? });
            }
        }
        let return_column = usize::from(entry.cie().return_address_register().0);
        let is_link_register = return_column < REGISTERS && return_column != INSTRUCTION_POINTER;
        let link_register = is_link_register.then_some(return_column);
        let function = entry.initial_address()..entry.end_address();
        Some(Self { function, base, restores, link_register, is_signal: entry.is_signal_trampoline() })
    }

    /// A row that is in no table. `rules` has one for the return address, under its register or the instruction pointer.
    pub(super) fn derived(base: Rule, rules: impl Iterator<Item = (usize, Rule)>) -> Self {
        let restores = rules.map(|(register, rule)| Restore { register, rule }).collect();
        Self { function: 0..0, base, restores, link_register: LINK_REGISTER, is_signal: false }
    }

    /// The addresses of the function, by its entry in the table.
    pub fn function(&self) -> Range<u64> {
        self.function.clone()
    }

    /// Whether this is the code that a signal handler returns to.
    pub fn is_signal(&self) -> bool {
        self.is_signal
    }

    /// Whether there is no return address, as in a program's or a thread's first function.
    pub fn is_outermost(&self) -> bool {
        let column = self.link_register.unwrap_or(INSTRUCTION_POINTER);
        match self.restores.iter().find(|restore| restore.register == column) {
            Some(restore) => matches!(restore.rule, Rule::Undefined),
            // A link register without a rule still holds the address.
            None => self.link_register.is_none(),
        }
    }

    /// The registers in the caller's frame, with its return address as the instruction pointer.
    pub fn caller(&self, registers: &Registers, stack: &Stack) -> Option<Registers> {
        let base = self.base.value(None, registers, stack)?;
        let mut caller = *registers;
        caller[STACK_POINTER] = Some(base);
        for Restore { register, rule } in &self.restores {
            caller[*register] = rule.value(Some(base), registers, stack);
        }
        if let Some(link_register) = self.link_register {
            // The call overwrote what the caller had in that register, so only a rule of the caller's can restore it.
            caller[INSTRUCTION_POINTER] = caller[link_register].take();
        }
        Some(caller)
    }
}

impl Rule {
    fn of(rule: &RegisterRule<usize>, section: &[u8]) -> Option<Self> {
        Some(match rule {
            RegisterRule::Offset(offset) => Self::Saved(*offset),
            RegisterRule::ValOffset(offset) => Self::Base(*offset),
            RegisterRule::Register(other) => Self::Register { register: other.0.into(), offset: 0 },
            RegisterRule::Expression(expression) => Self::SavedAtExpression(expression_bytes(expression, section)?),
            RegisterRule::ValExpression(expression) => Self::Expression(expression_bytes(expression, section)?),
            _ => Self::Undefined,
        })
    }

    /// Applies the rule. `base` is `None` while the frame's base itself is being found.
    fn value(&self, base: Option<u64>, registers: &Registers, stack: &Stack) -> Option<u64> {
        match self {
            Self::Undefined => None,
            Self::Register { register, offset } => Some(value_of(*register, registers)?.wrapping_add_signed(*offset)),
            Self::Saved(offset) => stack.word(base?.wrapping_add_signed(*offset)),
            Self::SavedAt { register, offset } => {
                stack.word(value_of(*register, registers)?.wrapping_add_signed(*offset))
            }
            Self::Base(offset) => Some(base?.wrapping_add_signed(*offset)),
            Self::Expression(bytes) => evaluate(bytes, base, registers, stack),
            Self::SavedAtExpression(bytes) => stack.word(evaluate(bytes, base, registers, stack)?),
        }
    }
}

fn value_of(register: usize, registers: &Registers) -> Option<u64> {
    *registers.get(register)?
}

fn expression_bytes(expression: &UnwindExpression<usize>, section: &[u8]) -> Option<Box<[u8]>> {
    if expression.length > MAX_EXPRESSION_BYTES {
        return None;
    }
    Some(section.get(expression.offset..)?.get(..expression.length)?.into())
}

fn evaluate(bytes: &[u8], base: Option<u64>, registers: &Registers, stack: &Stack) -> Option<u64> {
    let mut evaluation = gimli::Expression(gimli::EndianSlice::new(bytes, LittleEndian)).evaluation(ENCODING);
    evaluation.set_max_iterations(MAX_EXPRESSION_BYTES as u32);
    if let Some(base) = base {
        evaluation.set_initial_value(base);
    }
    let mut state = evaluation.evaluate();
    loop {
        state = match state.ok()? {
            EvaluationResult::Complete => return evaluation.value_result()?.to_u64(u64::MAX).ok(),
            EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                evaluation.resume_with_memory(Value::Generic(stack.word(address)?))
            }
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(Value::Generic(value_of(register.0.into(), registers)?))
            }
            _ => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use gimli::constants::*;
    use zerocopy::IntoBytes;

    use super::*;

    /// Any ordinary register can stand in for a link register.
    const LINK: u8 = 3;
    const PUSHED: u8 = INSTRUCTION_POINTER as u8;
    const IN_LINK_REGISTER: u64 = 0x111;
    /// The two words at the stack pointer.
    const ON_STACK: [u64; 2] = [0x222, 0x333];
    const STACK: u64 = 0x1000;

    /// The row that some instructions give, in a table whose base starts as the stack pointer.
    fn row(return_column: u8, instructions: &[u8]) -> Row {
        let with_length = |body: &[u8]| [(body.len() as u32).as_bytes(), body].concat();
        // The ID, version 1, no augmentation, and factors of 1 for code and -8 for data.
        let start = [0, 0, 0, 0, 1, 0, 1, 0x78];
        let common = with_length(&[&start[..], &[return_column, DW_CFA_def_cfa.0, STACK_POINTER as u8, 0]].concat());
        let distance = common.len() as u32 + 4;
        let function = with_length(&[distance.as_bytes(), [0u64, 16].as_bytes(), instructions].concat());
        Row::parse(&[&common[..], &function].concat(), 0, common.len(), 0).unwrap()
    }

    fn sampled() -> (Registers, Stack) {
        let mut registers = [Some(0); REGISTERS];
        registers[STACK_POINTER] = Some(STACK);
        registers[usize::from(LINK)] = Some(IN_LINK_REGISTER);
        (registers, Stack { start: STACK, memory: ON_STACK.as_bytes().into(), ..Stack::default() })
    }

    #[test]
    fn the_return_address_comes_from_the_column_that_the_table_names() {
        let frame_of = |bytes| [DW_CFA_def_cfa_offset.0, bytes];
        let saved_at_top = |bytes, column: u8| [DW_CFA_def_cfa_offset.0, bytes, DW_CFA_offset.0 | column, 1];
        let (registers, stack) = sampled();
        for (case, column, instructions, address, popped) in [
            ("pushed by the call", PUSHED, &saved_at_top(8, PUSHED)[..], ON_STACK[0], 8),
            ("a leaf with no frame", LINK, &[], IN_LINK_REGISTER, 0),
            ("a frame, before the save", LINK, &frame_of(16), IN_LINK_REGISTER, 16),
            ("a frame, after the save", LINK, &saved_at_top(16, LINK), ON_STACK[1], 16),
            ("said to be unchanged", LINK, &[DW_CFA_same_value.0, LINK], IN_LINK_REGISTER, 0),
            ("moved to another register", LINK, &[DW_CFA_register.0, LINK, STACK_POINTER as u8], STACK, 0),
        ] {
            let row = row(column, instructions);
            let caller = row.caller(&registers, &stack).unwrap();
            assert!(!row.is_outermost(), "{case}");
            assert_eq!(caller[INSTRUCTION_POINTER], Some(address), "{case}");
            assert_eq!(caller[STACK_POINTER], Some(STACK + popped), "{case}");
        }
    }

    #[test]
    fn a_link_register_serves_only_one_frame() {
        let (registers, stack) = sampled();
        let leaf = row(LINK, &[]);
        let caller = leaf.caller(&registers, &stack).unwrap();
        assert_eq!(leaf.caller(&caller, &stack).unwrap()[INSTRUCTION_POINTER], None);
    }

    #[test]
    fn a_frame_without_a_return_address_is_the_outermost() {
        assert!(row(PUSHED, &[]).is_outermost());
        assert!(row(PUSHED, &[DW_CFA_undefined.0, PUSHED]).is_outermost());
        assert!(row(LINK, &[DW_CFA_undefined.0, LINK]).is_outermost());
    }

    #[test]
    fn an_expression_reads_registers_and_the_stack_and_cannot_loop() {
        let (registers, stack) = sampled();
        let base = |expression: &[u8]| {
            let instructions = [&[DW_CFA_def_cfa_expression.0, expression.len() as u8], expression].concat();
            row(PUSHED, &instructions).caller(&registers, &stack)?[STACK_POINTER]
        };
        assert_eq!(base(&[DW_OP_breg0.0 + STACK_POINTER as u8, 8, DW_OP_deref.0]), Some(ON_STACK[1]));
        assert_eq!(base(&[DW_OP_skip.0, 0xfd, 0xff]), None);
    }
}
