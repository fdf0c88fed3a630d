//! V8's tables from a place in code to a place in a script, as `codegen/source-position-table.cc` writes them.

/// A place in a script, and the inlined call that it belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SourcePosition(pub u64);

impl SourcePosition {
    /// The index of the character in the script, if it is known.
    pub fn character(self) -> Option<u32> {
        let is_in_script = self.0 & 1 == 0;
        ((self.0 >> 1) as u32 & 0x3fff_ffff).checked_sub(1).filter(|_| is_in_script)
    }

    /// The index of the inlined call, if it is in one.
    pub fn inlined_call(self) -> Option<usize> {
        usize::from((self.0 >> 31) as u16).checked_sub(1)
    }
}

/// A number in groups of seven bits, whose lowest bit is its sign.
fn signed(bytes: &mut impl Iterator<Item = u8>) -> Option<i64> {
    let mut folded = 0u64;
    for shift in (0..64).step_by(7) {
        let byte = bytes.next()?;
        folded |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some((folded >> 1).cast_signed() ^ -(folded & 1).cast_signed());
        }
    }
    None
}

/// The position of the last entry that starts at or before an offset in the code.
pub fn position_at(table: &[u8], offset: u64) -> Option<SourcePosition> {
    let mut bytes = table.iter().copied();
    let (mut start, mut found) = (0u64, None);
    // An entry has a step in the code, which is inverted unless a statement starts there, and a step in the position.
    while let (Some(code_step), Some(position_step)) = (signed(&mut bytes), signed(&mut bytes)) {
        start = start.saturating_add(code_step.max(!code_step).cast_unsigned());
        if start > offset {
            break;
        }
        found = Some(found.unwrap_or(0u64).wrapping_add_signed(position_step));
    }
    found.map(SourcePosition)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_has_the_last_position_at_or_before_it() {
        // A statement at 4 with character 9, and an expression 6 bytes on with character 99.
        let table = [8, 40, 13, 0xe8, 2];
        let characters = [3, 4, 9, 10].map(|offset| position_at(&table, offset).and_then(SourcePosition::character));
        assert_eq!(characters, [None, Some(9), Some(9), Some(99)]);
        assert_eq!([20, 20 | 3 << 31].map(|raw| SourcePosition(raw).inlined_call()), [None, Some(2)]);
    }
}
