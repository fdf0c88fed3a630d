//! The limit on what aliases may expand to, without which a short text could fill all memory.

/// How much memory aliases may still take. All documents of an input share one, so that the cost stays linear.
pub struct AliasBudget {
    bytes_left: usize,
    /// The cause of the error when it runs out.
    message: &'static str,
}

impl AliasBudget {
    /// A budget that grows with the input, for a user's own files.
    pub fn for_input(text: &str) -> Self {
        Self {
            bytes_left: text.len().saturating_mul(100).saturating_add(32 << 20),
            message: "aliases expand to more than 32 MiB plus 100 times the input",
        }
    }

    /// A small, fixed budget.
    pub(crate) fn untrusted() -> Self {
        Self { bytes_left: 4 << 20, message: "aliases expand to more than 4 MiB" }
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<(), &'static str> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(self.message)?;
        Ok(())
    }
}
