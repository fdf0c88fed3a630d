//! The packed numbers, arrays, hash tables and signatures of precompiled code, as `readytorun-format.md` describes them.

const BLOCK_ITEMS: u32 = 16;
const MAX_TYPE_DEPTH: u32 = 32;
const MAX_SIGNATURE_BYTES: usize = 1024;

/// A place in one section of the precompiled code's data.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl<'a> Reader<'a> {
    /// A reader at the start of a section.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset: 0 }
    }

    fn at(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    fn little_endian(&mut self, length: usize) -> Option<u32> {
        let bytes = self.bytes.get(self.offset..)?.get(..length)?;
        self.offset += length;
        Some(bytes.iter().rev().fold(0, |value, byte| value << 8 | u32::from(*byte)))
    }

    /// A packed number and its width in bits. The trailing ones of its first byte count its further bytes.
    fn packed(&mut self) -> Option<(u32, u32)> {
        match self.bytes.get(self.offset)?.trailing_ones() {
            further @ 0..4 => Some((self.little_endian(further as usize + 1)? >> (further + 1), 7 * (further + 1))),
            _ => self.little_endian(1).and(self.little_endian(4)).map(|value| (value, 32)),
        }
    }

    /// A packed number.
    pub fn unsigned(&mut self) -> Option<u32> {
        self.packed().map(|(value, _)| value)
    }

    fn signed(&mut self) -> Option<i32> {
        self.packed().map(|(value, bits)| (value << (32 - bits)).cast_signed() >> (32 - bits))
    }

    /// The items of the sparse array here, with their indexes, up to an index.
    pub fn array(mut self, limit: usize) -> Option<impl Iterator<Item = (u32, Self)>> {
        let header = self.unsigned()?;
        let width = 1usize << (header & 3).min(2);
        let item = move |index: u32| {
            let block = self.at(self.offset + (index / BLOCK_ITEMS) as usize * width).little_endian(width)?;
            Some((index, self.at(self.offset + block as usize).item_in_block(index % BLOCK_ITEMS)?))
        };
        Some((0..header >> 2).take(limit).filter_map(item))
    }

    /// A block is a binary tree. Each node says which children it has and where the second is, or else its only item.
    fn item_in_block(mut self, index: u32) -> Option<Self> {
        for bit in [8, 4, 2, 1] {
            let node_offset = self.offset;
            let node = self.unsigned()?;
            match (index & bit != 0, node & 3) {
                (_, 0) => return (node >> 2 == index).then_some(self),
                (true, 2 | 3) => self.offset = node_offset + (node >> 2) as usize,
                (false, 1 | 3) => {}
                _ => return None,
            }
        }
        Some(self)
    }

    /// The entries of the hash table here.
    pub fn hash_table(mut self) -> Option<impl Iterator<Item = Self>> {
        let header = self.little_endian(1)?;
        let (width, buckets) = (1usize << (header & 3).min(2), 1usize.checked_shl(header >> 2)?);
        let bucket = |index: usize| {
            Some(
                self.offset
                    + self.at(self.offset.checked_add(index.checked_mul(width)?)?).little_endian(width)? as usize,
            )
        };
        let (mut entries, end) = (self.at(bucket(0)?), bucket(buckets)?);
        // Each has a byte of its hash, and the distance to its data.
        Some(std::iter::from_fn(move || {
            entries.little_endian(1).filter(|_| entries.offset < end)?;
            let origin = entries.offset;
            Some(entries.at(origin.checked_add_signed(entries.signed()? as isize)?))
        }))
    }

    /// A number in a signature, which has one, two or four bytes with the highest first.
    fn compressed(&mut self) -> Option<u32> {
        let first = self.little_endian(1)?;
        let (further, mask) = [(0, 0x7f), (0, 0x7f), (1, 0x3f), (3, 0x1f)][first as usize >> 6];
        (0..further).try_fold(first & mask, |value, _| Some(value << 8 | self.little_endian(1)?))
    }

    /// Reads the signature of an instance of a generic method. Gives its row, unless it is another assembly's.
    pub fn method_signature(&mut self) -> Option<Option<u32>> {
        const HAS_ARGUMENTS: u32 = 0x04;
        const HAS_NO_OWN_ROW: u32 = 0x08 | 0x10 | IN_OTHER_MODULE;
        const HAS_CONSTRAINT: u32 = 0x20;
        const HAS_OWNER: u32 = 0x40;
        const IN_OTHER_MODULE: u32 = 0x80;
        self.bytes = &self.bytes[..self.bytes.len().min(self.offset.saturating_add(MAX_SIGNATURE_BYTES))];
        let flags = self.compressed()?;
        if flags & IN_OTHER_MODULE != 0 {
            self.compressed()?;
        }
        let has_foreign_owner = flags & HAS_OWNER != 0 && self.bytes.get(self.offset) == Some(&OTHER_MODULE);
        self.skip_types((flags & HAS_OWNER != 0).into(), 0)?;
        let row = self.compressed()?;
        let arguments = if flags & HAS_ARGUMENTS != 0 { self.compressed()? } else { 0 };
        self.skip_types(arguments + u32::from(flags & HAS_CONSTRAINT != 0), 0)?;
        Some((!has_foreign_owner && flags & HAS_NO_OWN_ROW == 0).then_some(row))
    }

    fn skip_types(&mut self, count: u32, depth: u32) -> Option<()> {
        (0..count).try_for_each(|_| self.skip_type(Some(depth + 1).filter(|depth| *depth < MAX_TYPE_DEPTH)?))
    }

    fn skip_numbers(&mut self, count: u32) -> Option<()> {
        (0..count).try_for_each(|_| self.compressed().map(drop))
    }

    fn skip_type(&mut self, depth: u32) -> Option<()> {
        match self.little_endian(1)? as u8 {
            // These are a pointer, a reference, a vector and a native form, each of another type.
            0x0f | 0x10 | 0x1d | 0x3d => self.skip_types(1, depth),
            // These are a structure, a class and three kinds of parameter, each with a number.
            0x11 | 0x12 | 0x13 | 0x1e | 0x3b => self.skip_numbers(1),
            OTHER_MODULE => self.skip_numbers(1).and_then(|()| self.skip_types(1, depth)),
            // This is a generic type with its arguments.
            0x15 => self
                .skip_types(1, depth)
                .and_then(|()| self.compressed())
                .and_then(|count| self.skip_types(count, depth)),
            // This is an array, with its rank, its sizes and its lower bounds.
            0x14 => {
                self.skip_types(1, depth).and_then(|()| self.skip_numbers(1))?;
                (0..2).try_for_each(|_| self.compressed().and_then(|count| self.skip_numbers(count)))
            }
            // This is a function pointer, with its convention, its number of parameters, its result and those parameters.
            0x1b => self
                .skip_numbers(1)
                .and_then(|()| self.compressed())
                .and_then(|count| self.skip_types(count + 1, depth)),
            _ => Some(()),
        }
    }
}

/// In a signature, this comes before a type of another assembly.
const OTHER_MODULE: u8 = 0x3f;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_number_has_as_many_further_bytes_as_trailing_ones() {
        for (bytes, unsigned, signed) in [
            (&[0x06][..], 3, 3),
            (&[0xfe], 127, -1),
            (&[0x05, 0x02], 129, 129),
            (&[0x0f, 0xff, 0xff, 0xff, 0xff], u32::MAX, -1),
        ] {
            assert_eq!((Reader::new(bytes).unsigned(), Reader::new(bytes).signed()), (Some(unsigned), Some(signed)));
        }
    }

    #[test]
    fn a_signature_gives_its_row_past_a_generic_owner_and_none_of_another_assembly() {
        // The owner is a generic class with two arguments, and the row is 0x123.
        let mut own = Reader::new(&[0x40, 0x15, 0x12, 0x08, 2, 0x3e, 0x11, 0x0c, 0x81, 0x23, 0x06]);
        assert_eq!((own.method_signature(), own.unsigned()), (Some(Some(0x123)), Some(3)));
        assert_eq!(Reader::new(&[0x40, OTHER_MODULE, 1, 0x12, 0x08, 5]).method_signature(), Some(None));
    }
}
