//! Decodes x86-64 instructions into their effects on the registers and the stack.

use iced_x86::{Decoder, DecoderOptions, FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};

use super::{FRAME_POINTER, STACK_POINTER};
use crate::arch::{Effect, Flow, Instruction, Operand};

/// The size of the longest call.
pub const CALL_BYTES: usize = 8;

#[rustfmt::skip]
const BY_DWARF_NUMBER: [Register; 16] = [
    Register::RAX, Register::RDX, Register::RCX, Register::RBX, Register::RSI, Register::RDI, Register::RBP, Register::RSP,
    Register::R8, Register::R9, Register::R10, Register::R11, Register::R12, Register::R13, Register::R14, Register::R15,
];

fn number(register: Register) -> Option<usize> {
    BY_DWARF_NUMBER.iter().position(|each| *each == register)
}

fn first(code: &[u8], address: u64) -> Option<iced_x86::Instruction> {
    Some(Decoder::with_ip(64, code, address, DecoderOptions::NONE).decode()).filter(|decoded| !decoded.is_invalid())
}

/// The instruction at the start of `code`, which lies at `address`.
pub fn decode(code: &[u8], address: u64) -> Option<Instruction> {
    let decoded = first(code, address)?;
    let flow = match decoded.flow_control() {
        _ if decoded.mnemonic() == Mnemonic::Hlt => Flow::Stop,
        _ if decoded.mnemonic() == Mnemonic::Syscall => Flow::Next,
        FlowControl::Next | FlowControl::XbeginXabortXend => Flow::Next,
        FlowControl::Call | FlowControl::IndirectCall => Flow::Call,
        FlowControl::UnconditionalBranch => Flow::Jump(decoded.near_branch_target()),
        FlowControl::ConditionalBranch => Flow::Branch(decoded.near_branch_target()),
        FlowControl::IndirectBranch => Flow::ComputedJump,
        FlowControl::Return => Flow::Return,
        FlowControl::Interrupt | FlowControl::Exception => Flow::Stop,
    };
    let effects = match flow {
        Flow::Next => followed_effects(&decoded).unwrap_or_else(|| clobbers(&decoded)),
        _ => Vec::new(),
    };
    Some(Instruction { length: decoded.len() as u64, effects, flow })
}

/// The effects of the instructions with which compilers build and leave frames.
fn followed_effects(decoded: &iced_x86::Instruction) -> Option<Vec<Effect>> {
    let stack = |offset| Operand { register: STACK_POINTER, offset };
    let move_stack = |offset| Effect::Set(STACK_POINTER, stack(offset));
    let (target, source) = (number(decoded.op0_register()), number(decoded.op1_register()));
    let constant = || Some(decoded.try_immediate(1).ok()?.cast_signed());
    let in_memory = || {
        let register = number(decoded.memory_base()).filter(|_| decoded.memory_index() == Register::None)?;
        Some(Operand { register, offset: decoded.memory_displacement64().cast_signed() })
    };
    let plus = |register, offset| Effect::Set(register, Operand { register, offset });
    Some(match (decoded.mnemonic(), target, source) {
        (Mnemonic::Push, Some(register), _) => vec![Effect::Store(register, stack(-8)), move_stack(-8)],
        (Mnemonic::Pop, Some(register), _) => vec![move_stack(8), Effect::Load(register, stack(-8))],
        (Mnemonic::Push | Mnemonic::Pushfq, ..) => vec![move_stack(-8)],
        (Mnemonic::Pop | Mnemonic::Popfq, ..) => vec![move_stack(8)],
        (Mnemonic::Leave, ..) => vec![
            Effect::Set(STACK_POINTER, Operand { register: FRAME_POINTER, offset: 8 }),
            Effect::Load(FRAME_POINTER, stack(-8)),
        ],
        (Mnemonic::Add, Some(register), None) => vec![plus(register, constant()?)],
        (Mnemonic::Sub, Some(register), None) => vec![plus(register, constant()?.wrapping_neg())],
        (Mnemonic::Lea, Some(register), _) => vec![Effect::Set(register, in_memory()?)],
        (Mnemonic::Mov, Some(target), Some(register)) => vec![Effect::Set(target, Operand { register, offset: 0 })],
        (Mnemonic::Mov, Some(register), None) => vec![Effect::Load(register, in_memory()?)],
        (Mnemonic::Mov, None, Some(register)) if decoded.op0_kind() == OpKind::Memory => {
            vec![Effect::Store(register, in_memory()?)]
        }
        _ => return None,
    })
}

fn clobbers(decoded: &iced_x86::Instruction) -> Vec<Effect> {
    let mut factory = InstructionInfoFactory::new();
    let used = factory.info(decoded).used_registers().iter();
    let written = used.filter(|used| !matches!(used.access(), OpAccess::Read | OpAccess::CondRead));
    written.filter_map(|used| number(used.register().full_register())).map(Effect::Clobber).collect()
}

/// Whether some bytes end with a call, so that the address after them can be a return address.
pub fn ends_with_call(code: &[u8]) -> bool {
    let is_call = |tail: &[u8]| {
        first(tail, 0).is_some_and(|decoded| decoded.len() == tail.len() && decoded.mnemonic() == Mnemonic::Call)
    };
    (0..code.len()).any(|start| is_call(&code[start..]))
}

/// The address of the slot through which the linker's stub at the start of `code` jumps.
pub fn slot_of_stub(code: &[u8], address: u64) -> Option<u64> {
    let mut instructions = Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter();
    let jump = instructions.find(|decoded| decoded.mnemonic() != Mnemonic::Endbr64)?;
    (jump.mnemonic() == Mnemonic::Jmp && jump.is_ip_rel_memory_operand()).then(|| jump.ip_rel_memory_address())
}
