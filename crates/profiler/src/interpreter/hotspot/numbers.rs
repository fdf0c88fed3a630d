//! HotSpot's packed numbers, as `utilities/unsigned5.hpp` describes them.

/// A byte from this value on is followed by another.
const CONTINUES: u8 = 192;
const MAX_BYTES: u32 = 5;

/// Reads one number. `excess` is what was added to each byte.
pub fn unsigned(bytes: &mut impl Iterator<Item = u8>, excess: u8) -> Option<u32> {
    let mut sum = 0u32;
    for index in 0..MAX_BYTES {
        let byte = bytes.next()?;
        sum = sum.wrapping_add(u32::from(byte.checked_sub(excess)?) << (6 * index));
        if byte < CONTINUES {
            break;
        }
    }
    Some(sum)
}

/// Reads one number whose lowest bit is its sign.
pub fn signed(bytes: &mut impl Iterator<Item = u8>, excess: u8) -> Option<i32> {
    let folded = unsigned(bytes, excess)?;
    Some((folded >> 1).cast_signed() ^ -(folded & 1).cast_signed())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_takes_six_bits_from_each_further_byte() {
        for (bytes, excess, expected) in [
            (&[191][..], 0, Some(191)),
            (&[192, 1], 0, Some(256)),
            (&[1], 1, Some(0)),
            (&[192, 2], 1, Some(255)),
            (&[0], 1, None),
            (&[200], 0, None),
        ] {
            assert_eq!(unsigned(&mut bytes.iter().copied(), excess), expected, "{bytes:?}");
        }
        assert_eq!([3, 4].map(|byte| signed(&mut [byte].into_iter(), 0)), [Some(-2), Some(2)]);
    }
}
