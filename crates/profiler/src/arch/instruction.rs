//! What a machine instruction does, as far as that matters to finding a caller. Registers are given by DWARF number.

/// One decoded instruction.
pub struct Instruction {
    /// Its size in bytes.
    pub length: u64,
    /// What it does to the registers and the stack, in order.
    pub effects: Vec<Effect>,
    /// Which instruction runs next.
    pub flow: Flow,
}

/// A register's value plus a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The register.
    pub register: usize,
    /// The constant.
    pub offset: i64,
}

/// One change to a register or to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The register gets the operand's value.
    Set(usize, Operand),
    /// The register gets the word that the operand points to.
    Load(usize, Operand),
    /// The register's value is written where the operand points to.
    Store(usize, Operand),
    /// The register gets a value that is not followed.
    Clobber(usize),
}

/// Where execution goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the next one.
    Next,
    /// To a function, and from there to the next one if that returns.
    Call,
    /// To an address.
    Jump(u64),
    /// To an address or to the next one.
    Branch(u64),
    /// To an address that is computed: a case of a `switch`, or another function.
    ComputedJump,
    /// To the caller.
    Return,
    /// Nowhere: it traps.
    Stop,
}
