//! A code object's table of lines, as CPython's `InternalDocs/code_objects.md` and `Objects/lnotab_notes.txt` describe it.

const INSTRUCTION_BYTES: u32 = 2;

/// The forms of an entry that move the line on by 0, 1 and 2.
const ONE_LINE_FORMS: std::ops::RangeInclusive<u8> = 10..=12;
/// The forms of an entry in which the change of the line follows as a signed number.
const NO_COLUMNS_FORM: u8 = 13;
const LONG_FORM: u8 = 14;
const NO_LOCATION_FORM: u8 = 15;

/// The kinds of table.
#[derive(Clone, Copy)]
pub enum LineFormat {
    /// Up to 3.9: pairs of steps, in bytes and in lines, to where each line starts.
    Starts,
    /// In 3.10: pairs of a stretch of bytes and the step to its line. A frame counts instructions and not bytes.
    Ranges,
    /// From 3.11: entries of varying length.
    Locations,
}

impl LineFormat {
    /// The line at a frame's place in its instructions. 0 if it has none.
    pub fn line(self, table: &[u8], first_line: u32, place: u32) -> u32 {
        const NO_LINE: i8 = -128;
        let (mut line, mut end) = (first_line, 0u32);
        let pairs = table.as_chunks().0.iter().map(|[bytes, lines]| (u32::from(*bytes), lines.cast_signed()));
        match self {
            Self::Locations => return line_at(table, first_line, place / INSTRUCTION_BYTES),
            // Before 3.11, a frame that has not begun is at -1.
            _ if place == u32::MAX => {}
            Self::Starts => {
                for (bytes, step) in pairs {
                    end += bytes;
                    if end > place {
                        break;
                    }
                    line = line.wrapping_add_signed(step.into());
                }
            }
            Self::Ranges => {
                for (bytes, step) in pairs {
                    end += bytes;
                    line = line.wrapping_add_signed(if step == NO_LINE { 0 } else { step.into() });
                    if end / INSTRUCTION_BYTES > place {
                        break;
                    }
                }
            }
        }
        line
    }
}

/// The line of the instruction with an index. 0 if it has none.
fn line_at(table: &[u8], first_line: u32, instruction: u32) -> u32 {
    let mut line = first_line;
    let mut end = 0u32;
    // Only an entry's first byte has the top bit. It holds the form, and the number of instructions less one.
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        let form = (entry[0] >> 3) & 15;
        let instructions = u32::from(entry[0] & 7) + 1;
        let change = match form {
            NO_COLUMNS_FORM | LONG_FORM => signed_varint(&entry[1..]),
            _ if ONE_LINE_FORMS.contains(&form) => i32::from(form - ONE_LINE_FORMS.start()),
            _ => 0,
        };
        line = line.wrapping_add_signed(change);
        end = end.saturating_add(instructions);
        if instruction < end {
            return if form == NO_LOCATION_FORM { 0 } else { line };
        }
    }
    0
}

/// A number in groups of six bits, the lowest first, whose own lowest bit is the sign. 0 if it does not end.
fn signed_varint(bytes: &[u8]) -> i32 {
    const HAS_MORE: u8 = 64;
    let Some(last) = bytes.iter().take(5).position(|byte| byte & HAS_MORE == 0) else { return 0 };
    let value = bytes[..=last].iter().rev().fold(0, |value, byte| (value << 6) | i32::from(byte & !HAS_MORE));
    if value & 1 == 0 { value >> 1 } else { -(value >> 1) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn the_long_forms_move_the_line_both_ways() {
        let entry = |form: u8| 0x80 | (form << 3);
        // Plus 100, then no location, then minus 3 with columns.
        let table = [entry(NO_COLUMNS_FORM), 64 | 8, 3, entry(NO_LOCATION_FORM), entry(LONG_FORM), 7, 0, 1, 1];
        assert_eq!([0, 1, 2, 3].map(|instruction| line_at(&table, 7, instruction)), [107, 0, 104, 0]);
    }

    #[test]
    fn the_tables_before_3_11_give_each_place_its_line() {
        let lines =
            |format: LineFormat, table: &[u8], places: [u32; 4]| places.map(|place| format.line(table, 7, place));
        assert_eq!(lines(LineFormat::Starts, &[0, 1, 4, 2, 2, 0xff], [u32::MAX, 2, 4, 6]), [7, 8, 10, 9]);
        assert_eq!(lines(LineFormat::Ranges, &[4, 1, 2, 2, 2, 0xff], [u32::MAX, 1, 2, 3]), [7, 8, 10, 9]);
    }

    proptest! {
        #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_line_table_gives_each_instruction_its_line_and_noise_gives_none_past_its_end(
            entries in prop::collection::vec((1..=8u8, 0..3u8), 1..40),
            noise in prop::collection::vec(any::<u8>(), 0..200),
        ) {
            // CPython's forms 10 to 12 move the line on by 0 to 2, and are followed by two columns.
            let table = Vec::from_iter(entries.iter().flat_map(|(length, step)| [0x80 | (10 + step) << 3 | (length - 1), 0, 0]));
            let (mut line, mut instruction) = (7, 0);
            for (length, step) in entries {
                line += u32::from(step);
                for _ in 0..length {
                    prop_assert_eq!(line_at(&table, 7, instruction), line);
                    instruction += 1;
                }
            }
            prop_assert_eq!(line_at(&table, 7, instruction), 0);
            prop_assert_eq!(line_at(&noise, 1, u32::MAX), 0);
        }
    }
}
