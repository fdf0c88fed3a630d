//! Derives a row of an unwind table from machine code that has none, such as musl's.
//!
//! It follows the code from an address to the nearest return, and notes what happens to each register on the way. So it
//! needs no symbol for the function's start, and is as right in a prologue or an epilogue as in between.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;

use super::point::Point;
use super::row::{Row, Rule};
use crate::arch::{
    self, Effect, FRAME_POINTER, Flow, INSTRUCTION_POINTER, LINK_REGISTER, Operand, PRESERVED, REGISTERS,
    STACK_POINTER, WORD,
};

const MAX_STORES: usize = 64;
const MAX_INSTRUCTION_BYTES: usize = 15;

/// How far to look for a return.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// A few instructions, to find out whether a frame whose size is known is being taken down.
    Epilogue,
    /// Through the whole function.
    Function,
}

impl Reach {
    /// The most instructions that are looked at, on all paths together.
    fn instructions(self) -> usize {
        match self {
            Self::Epilogue => 12,
            Self::Function => 2000,
        }
    }
}

/// A register's value, in terms of the registers at the address where the search began.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    Unknown,
    Sum(Operand),
    /// The word that was at this address.
    Loaded(Operand),
}

impl Value {
    fn rule(self) -> Rule {
        match self {
            Self::Unknown => Rule::Undefined,
            Self::Sum(Operand { register, offset }) => Rule::Register { register, offset },
            Self::Loaded(Operand { register, offset }) => Rule::SavedAt { register, offset },
        }
    }
}

/// One way through the code, so far.
#[derive(Clone)]
struct Path {
    address: u64,
    registers: [Value; REGISTERS],
    /// What it has written, by address.
    stores: Vec<(Operand, Value)>,
    /// The stack pointer at its last call.
    at_call: Option<Value>,
}

impl Path {
    fn starting_at(address: u64) -> Self {
        let registers = std::array::from_fn(|register| Value::Sum(Operand { register, offset: 0 }));
        Self { address, registers, stores: Vec::new(), at_call: None }
    }

    fn sum(&self, operand: Operand) -> Value {
        match self.registers[operand.register] {
            Value::Sum(held) => Value::Sum(Operand { offset: held.offset.wrapping_add(operand.offset), ..held }),
            other if operand.offset == 0 => other,
            _ => Value::Unknown,
        }
    }

    fn load(&self, operand: Operand) -> Value {
        let Value::Sum(place) = self.sum(operand) else { return Value::Unknown };
        let stored = self.stores.iter().rfind(|(address, _)| *address == place);
        stored.map_or(Value::Loaded(place), |(_, value)| *value)
    }

    fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::Set(register, operand) => self.registers[register] = self.sum(operand),
            Effect::Load(register, operand) => self.registers[register] = self.load(operand),
            Effect::Clobber(register) => self.registers[register] = Value::Unknown,
            Effect::Store(register, operand) => {
                if let Value::Sum(place) = self.sum(operand)
                    && self.stores.len() < MAX_STORES
                {
                    self.stores.push((place, self.registers[register]));
                }
            }
        }
    }

    fn pass_call(&mut self) {
        self.at_call = Some(self.registers[STACK_POINTER]);
        for register in (0..REGISTERS).filter(|register| *register != STACK_POINTER && !PRESERVED.contains(register)) {
            self.registers[register] = Value::Unknown;
        }
    }

    /// The row for a return from here. `None` if this path cannot be the function's own way out.
    fn row(&self) -> Option<Row> {
        // A function that calls has a frame. So a return at a call's own depth shows that the call never returns, and
        // that the path has run on into the next function.
        if self.at_call == Some(self.registers[STACK_POINTER]) {
            return None;
        }
        let stack = |offset| Operand { register: STACK_POINTER, offset };
        let (return_address, top) = match LINK_REGISTER {
            Some(link) => (self.registers[link], self.sum(stack(0))),
            None => (self.load(stack(0)), self.sum(stack(WORD.cast_signed()))),
        };
        if return_address == Value::Unknown || top == Value::Unknown {
            return None;
        }
        let preserved = PRESERVED.iter().map(|register| (*register, self.registers[*register].rule()));
        let returns = (LINK_REGISTER.unwrap_or(INSTRUCTION_POINTER), return_address.rule());
        Some(Row::derived(top.rule(), preserved.chain([returns])))
    }
}

/// The row for a frame, or `None` if no return is in reach. `read` gives so many bytes of the code at an address.
pub fn derive_row(point: Point, reach: Reach, read: impl Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Row> {
    let mut first = Path::starting_at(point.resumes_at());
    if matches!(point, Point::Calling(_)) {
        first.pass_call();
    }
    let mut paths = VecDeque::from([first]);
    let mut visited = HashSet::new();
    let mut tail_call = None;
    while visited.len() < reach.instructions()
        && let Some(mut path) = paths.pop_front()
    {
        if !visited.insert(path.address) {
            continue;
        }
        let code = read(path.address, MAX_INSTRUCTION_BYTES).unwrap_or_default();
        let Some(instruction) = arch::decode(&code, path.address) else { continue };
        instruction.effects.into_iter().for_each(|effect| path.apply(effect));
        path.address = path.address.wrapping_add(instruction.length);
        match instruction.flow {
            Flow::Next => paths.push_front(path),
            // Paths without calls go first, since a call may never return.
            Flow::Call => {
                path.pass_call();
                paths.push_back(path);
            }
            Flow::Jump(address) => paths.push_front(Path { address, ..path }),
            Flow::Branch(address) => {
                paths.push_front(path.clone());
                paths.push_front(Path { address, ..path });
            }
            Flow::Return => match path.row() {
                Some(row) => return Some(row),
                None => continue,
            },
            // This may be a `switch` as well as a call in tail position, so it counts only if nothing returns.
            Flow::ComputedJump => tail_call = tail_call.or_else(|| path.row()),
            Flow::Stop => {}
        }
    }
    tail_call.filter(|_| reach == Reach::Function)
}

/// The row for a frame that the rest of a prologue will build.
///
/// That frame will have `frame_bytes`, and end with the caller's frame pointer and the return address.
pub fn derive_row_in_prologue(
    rest: Range<u64>,
    frame_bytes: u64,
    read: impl Fn(u64, usize) -> Option<Vec<u8>>,
) -> Option<Row> {
    let mut path = Path::starting_at(rest.start);
    for _ in 0..Reach::Function.instructions() {
        if path.address >= rest.end {
            let top = |offset: i64| Operand {
                register: STACK_POINTER,
                offset: frame_bytes.cast_signed().wrapping_add(offset),
            };
            let returns = (LINK_REGISTER.unwrap_or(INSTRUCTION_POINTER), path.load(top(-8)).rule());
            return Some(Row::derived(
                path.sum(top(0)).rule(),
                [(FRAME_POINTER, path.load(top(-16)).rule()), returns].into_iter(),
            ));
        }
        let instruction = arch::decode(&read(path.address, MAX_INSTRUCTION_BYTES)?, path.address)?;
        instruction.effects.into_iter().for_each(|effect| path.apply(effect));
        path.address += instruction.length;
    }
    None
}

#[cfg(all(test, target_arch = "x86_64", not(feature = "replay-arm64")))]
mod tests {
    use zerocopy::IntoBytes;

    use super::*;
    use crate::sample::Stack;

    /// The caller's address, stack pointer and frame pointer. Each word of the stack holds its own address plus 1000.
    fn caller(code: &[u8], address: u64, is_after_call: bool) -> Option<[u64; 3]> {
        let words = Vec::from_iter((0..64u64).map(|index| 1000 + 8 * index));
        let stack = Stack { memory: words.as_bytes().into(), ..Stack::default() };
        let mut registers = [Some(0); REGISTERS];
        (registers[STACK_POINTER], registers[FRAME_POINTER]) = (Some(96), Some(200));
        let point = if is_after_call { Point::Calling(address) } else { Point::Interrupted(address) };
        let row = derive_row(point, Reach::Function, |address, _| code.get(address as usize..).map(Vec::from))?;
        let caller = row.caller(&registers, &stack)?;
        Some([caller[INSTRUCTION_POINTER]?, caller[STACK_POINTER]?, caller[FRAME_POINTER]?])
    }

    #[test]
    fn each_instruction_of_a_function_has_the_row_that_holds_there() {
        // push %rbp; sub $16, %rsp; xor %ebp, %ebp; add $16, %rsp; pop %rbp; ret
        let code = [0x55, 0x48, 0x83, 0xec, 0x10, 0x31, 0xed, 0x48, 0x83, 0xc4, 0x10, 0x5d, 0xc3];
        for (address, expected) in
            [(0, [1096, 104, 200]), (1, [1104, 112, 1096]), (5, [1120, 128, 1112]), (12, [1096, 104, 200])]
        {
            assert_eq!(caller(&code, address, false), Some(expected), "{address}");
        }
    }

    #[test]
    fn a_frame_of_varying_size_is_left_by_its_frame_pointer() {
        // sub %rax, %rsp; leave; ret
        assert_eq!(caller(&[0x48, 0x29, 0xc4, 0xc9, 0xc3], 0, false), Some([1208, 216, 1200]));
    }

    #[test]
    fn neither_a_loop_nor_the_next_function_is_a_way_out() {
        assert_eq!(caller(&[0xeb, 0xfe], 0, false), None);
        // After a call that never returns comes a function that does: push %rbx; pop %rbx; ret
        assert_eq!(caller(&[0x53, 0x5b, 0xc3], 0, true), None);
    }
}
