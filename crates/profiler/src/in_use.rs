//! Tells whether any process still needs an open file.
//!
//! A descriptor keeps its filesystem alive, even after an unmount. So a file is closed once its last user is gone,
//! though a profile may refer to it for much longer.

use std::ops::Deref;
use std::sync::Arc;

/// Counts the [`InUse`] references to one file.
#[derive(Default)]
pub(crate) struct Users(Arc<()>);

impl Users {
    /// Makes a reference that counts as a user of `file`.
    pub(crate) fn add<T>(&self, file: &Arc<T>) -> InUse<T> {
        InUse { file: file.clone(), user: self.0.clone() }
    }

    /// Whether the last user is gone.
    pub(crate) fn is_empty(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

/// A reference that keeps a file open. A running process holds one, and so does a sample that is still to be counted.
pub struct InUse<T> {
    file: Arc<T>,
    user: Arc<()>,
}

impl<T> Clone for InUse<T> {
    fn clone(&self) -> Self {
        Self { file: self.file.clone(), user: self.user.clone() }
    }
}

impl<T> Deref for InUse<T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.file
    }
}
