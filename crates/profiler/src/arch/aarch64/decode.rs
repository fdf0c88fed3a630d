//! Decodes arm64 instructions into their effects on the registers and the stack.
//!
//! The masks are those of the encoding index in Arm's reference manual.

use super::STACK_POINTER;
use crate::arch::{Effect, Flow, Instruction, Operand};
use crate::bytes::u32_at;

/// The size of the longest call.
pub const CALL_BYTES: usize = 4;
/// In most fields, this number is the register that always reads as zero. In the others it is the stack pointer.
const ZERO: usize = 31;

/// The 32 bits of an instruction.
#[derive(Clone, Copy)]
struct Bits(u32);

impl Bits {
    fn is(self, mask: u32, value: u32) -> bool {
        self.0 & mask == value
    }

    fn unsigned(self, lowest: u32, width: u32) -> i64 {
        i64::from((self.0 >> lowest) & ((1 << width) - 1))
    }

    fn signed(self, lowest: u32, width: u32) -> i64 {
        i64::from((self.0 << (32 - lowest - width)).cast_signed() >> (32 - width))
    }

    fn register(self, lowest: u32) -> usize {
        self.unsigned(lowest, 5) as usize
    }

    fn has(self, bit: u32) -> bool {
        self.unsigned(bit, 1) == 1
    }

    fn is_call(self) -> bool {
        self.is(0xfc00_0000, 0x9400_0000) || self.is(0xfeff_f000, 0xd63f_0000)
    }
}

/// The instruction at the start of `code`, which lies at `address`.
pub fn decode(code: &[u8], address: u64) -> Option<Instruction> {
    let bits = Bits(u32_at(code, 0)?);
    let target = |lowest, width| address.wrapping_add_signed(4 * bits.signed(lowest, width));
    let flow = match bits {
        _ if bits.is_call() => Flow::Call,
        _ if bits.is(0xfc00_0000, 0x1400_0000) => Flow::Jump(target(0, 26)),
        // These are `b.cond`, then `cbz` and `cbnz`, and then `tbz` and `tbnz`.
        _ if bits.is(0xff00_0000, 0x5400_0000) || bits.is(0x7e00_0000, 0x3400_0000) => Flow::Branch(target(5, 19)),
        _ if bits.is(0x7e00_0000, 0x3600_0000) => Flow::Branch(target(5, 14)),
        _ if bits.is(0xffff_f000, 0xd65f_0000) => Flow::Return,
        _ if bits.is(0xfeff_f000, 0xd61f_0000) => Flow::ComputedJump,
        // These are `udf`, `brk` and `hlt`.
        _ if bits.is(0xffff_0000, 0) || matches!(bits.0 >> 21, 0x6a1 | 0x6a2) => Flow::Stop,
        _ => Flow::Next,
    };
    let effects = if flow == Flow::Next { effects(bits) } else { Vec::new() };
    Some(Instruction { length: 4, effects, flow })
}

fn effects(bits: Bits) -> Vec<Effect> {
    let (target, source) = (bits.register(0), bits.register(5));
    if bits.is(0xbf80_0000, 0x9100_0000) {
        // This adds or subtracts a constant, which is also how the stack pointer is copied.
        let constant = bits.unsigned(10, 12) << if bits.has(22) { 12 } else { 0 };
        let offset = if bits.has(30) { -constant } else { constant };
        return vec![Effect::Set(target, Operand { register: source, offset })];
    }
    if bits.is(0xffe0_ffe0, 0xaa00_03e0) && bits.register(16) != ZERO && target != ZERO {
        return vec![Effect::Set(target, Operand { register: bits.register(16), offset: 0 })];
    }
    if bits.is(0x0a00_0000, 0x0800_0000) {
        return transfer(bits);
    }
    let computes = bits.is(0x1c00_0000, 0x1000_0000) || bits.is(0x0e00_0000, 0x0a00_0000);
    // Of the rest, only `and` with a constant, and `add` and `sub` with an extended register, write the stack pointer.
    let may_write_stack_pointer = bits.is(0x7f80_0000, 0x1200_0000) || bits.is(0x3f20_0000, 0x0b20_0000);
    let writes_target = computes && (target != ZERO || may_write_stack_pointer);
    if writes_target { vec![Effect::Clobber(target)] } else { Vec::new() }
}

/// The effects of a load or a store, of one register or of a pair.
fn transfer(bits: Bits) -> Vec<Effect> {
    let (is_vector, base) = (bits.has(26), bits.register(5));
    let is_pair = bits.is(0x3800_0000, 0x2800_0000);
    let is_load = bits.has(22) || (!is_pair && bits.has(23));
    let is_word = if is_pair { bits.unsigned(30, 2) == 2 } else { bits.unsigned(30, 2) == 3 && !bits.has(23) };
    // Mode 1 moves the base after the access, and mode 3 before it.
    let (offset, mode) = if is_pair {
        let scale = if is_vector { 4 << bits.unsigned(30, 2) } else { 4 << bits.unsigned(31, 1) };
        (Some(scale * bits.signed(15, 7)), bits.unsigned(23, 2))
    } else if bits.is(0x3b00_0000, 0x3900_0000) {
        (Some(8 * bits.unsigned(10, 12)), 0)
    } else if bits.is(0x3b20_0000, 0x3800_0000) {
        (Some(bits.signed(12, 9)), bits.unsigned(10, 2))
    } else {
        (None, 0)
    };

    let registers = if is_pair { vec![bits.register(0), bits.register(10)] } else { vec![bits.register(0)] };
    let mut effects = Vec::new();
    for (register, distance) in registers.into_iter().zip([0, 8]).filter(|(each, _)| *each != ZERO && !is_vector) {
        let place = |offset| Operand { register: base, offset: if mode == 1 { distance } else { offset + distance } };
        effects.extend(match (offset.filter(|_| is_word).map(place), is_load) {
            (Some(place), true) => Some(Effect::Load(register, place)),
            (Some(place), false) => Some(Effect::Store(register, place)),
            (None, true) => Some(Effect::Clobber(register)),
            (None, false) => None,
        });
    }
    // A pair may be loaded through one of its own registers, which must then be written last.
    effects.sort_by_key(|effect| matches!(effect, Effect::Load(register, _) if *register == base));
    if let (Some(offset), 1 | 3) = (offset, mode) {
        effects.push(Effect::Set(base, Operand { register: base, offset }));
    }
    effects
}

/// Whether some bytes end with a call, so that the address after them can be a return address.
pub fn ends_with_call(code: &[u8]) -> bool {
    code.last_chunk().is_some_and(|bytes| Bits(u32::from_le_bytes(*bytes)).is_call())
}

/// The address of the slot through which the linker's stub at the start of `code` jumps: `adrp x16`, then `ldr x17`.
pub fn slot_of_stub(code: &[u8], address: u64) -> Option<u64> {
    const BRANCH_TARGET: u32 = 0xd503_245f;
    let start = if u32_at(code, 0)? == BRANCH_TARGET { 4 } else { 0 };
    let (page, load) = (Bits(u32_at(code, start)?), Bits(u32_at(code, start + 4)?));
    if !page.is(0x9f00_001f, 0x9000_0010) || !load.is(0xffc0_03ff, 0xf940_0211) {
        return None;
    }
    let pages = (page.signed(5, 19) << 2) | page.unsigned(29, 2);
    Some((address.wrapping_add(start as u64) & !0xfff).wrapping_add_signed((pages << 12) + 8 * load.unsigned(10, 12)))
}

const _: () = assert!(STACK_POINTER == ZERO, "a field's register number serves as its DWARF number");
