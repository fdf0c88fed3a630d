//! A frame's place in its code.

/// Where a frame stands in its code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Point {
    /// It was interrupted before the instruction at this address.
    Interrupted(u64),
    /// It has made a call that returns to this address.
    Calling(u64),
}

impl Point {
    /// An address within the frame's current instruction. That of a call is just below the return address.
    pub fn address(self) -> u64 {
        match self {
            Self::Interrupted(address) => address,
            Self::Calling(return_address) => return_address.wrapping_sub(1),
        }
    }

    /// The address of the instruction that the frame runs next.
    pub fn resumes_at(self) -> u64 {
        match self {
            Self::Interrupted(address) | Self::Calling(address) => address,
        }
    }

    /// The same point in another space of addresses, where [`Self::address`] is `address`.
    pub fn moved_to(self, address: u64) -> Self {
        match self {
            Self::Interrupted(_) => Self::Interrupted(address),
            Self::Calling(_) => Self::Calling(address.wrapping_add(1)),
        }
    }
}
