//! Gives this process's free memory back to the kernel.

/// Call it after freeing much memory that will not be needed again. glibc would otherwise keep up to 64 MB resident.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "std has no way to trim the allocator's heap")]
pub fn release_free_memory() {
    // SAFETY: It takes no pointer, touches only memory that is free, and may be called from any thread.
    unsafe { libc::malloc_trim(0) };
}

/// Other C libraries give freed memory back by themselves.
#[cfg(not(target_env = "gnu"))]
pub fn release_free_memory() {}
