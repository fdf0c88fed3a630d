// Bounded reading of files. Only regular files are opened, so a pipe or a device is never disturbed.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#define KIB(count) ((size_t)(count) << 10)
#define MIB(count) ((size_t)(count) << 20)

/// Bytes that may have nulls among them. A null follows the last.
struct bytes {
    const char *data;
    size_t size;
};

/// Does what stat() does, or with `flags` of AT_SYMLINK_NOFOLLOW what lstat() does. Returns whether it worked.
bool file_status(const char *path, int flags, struct stat *status);
/// Whether this process may read a file or folder.
bool is_readable(const char *path);
/// Returns the size of a file, or 0.
size_t file_size(const char *path);
/// Reads at most `limit` bytes from `offset` on. `data` is null if the file cannot be read.
struct bytes read_bytes(const char *path, size_t offset, size_t limit);
/// Reads the first 64 KiB of a file, or returns null.
const char *read_text(const char *path);
/// Looks for `marker` in `limit` bytes from `offset` on. Returns the next 4 KiB after it, or null.
const char *search_file(const char *path, size_t offset, size_t limit, const char *marker);
/// Whether a file has `marker` in its last `limit` bytes.
bool tail_contains(const char *path, size_t limit, const char *marker);
/// Returns the target of a symbolic link, or an empty text.
const char *read_link(const char *path);
