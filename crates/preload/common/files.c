#include "common/files.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/text.h"

// glibc before 2.33 exports no stat(). On these architectures, the kernel's structure is the C library's.
#if !defined(__x86_64__) && !defined(__aarch64__)
#error "only x86-64 and arm64 are supported"
#endif

bool file_status(const char *path, int flags, struct stat *status) {
    return syscall(SYS_newfstatat, AT_FDCWD, path, status, flags) == 0;
}

bool is_readable(const char *path) {
    return access(path, R_OK) == 0;
}

size_t file_size(const char *path) {
    struct stat status;
    return file_status(path, 0, &status) ? (size_t)status.st_size : 0;
}

static int open_regular(const char *path) {
    struct stat status;
    bool is_regular = file_status(path, 0, &status) && S_ISREG(status.st_mode);
    return is_regular ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

/// Reads until the buffer is full or the file ends, and returns the number of bytes.
static size_t fill(int file, char *buffer, size_t size, size_t offset) {
    size_t filled = 0;
    while (filled < size) {
        ssize_t count = pread(file, buffer + filled, size - filled, (off_t)(offset + filled));
        if (count <= 0) {
            break;
        }
        filled += (size_t)count;
    }
    return filled;
}

struct bytes read_bytes(const char *path, size_t offset, size_t limit) {
    struct bytes bytes = {0};
    int file = open_regular(path);
    if (file < 0) {
        return bytes;
    }
    // Files in /proc do not tell their size, so the buffer grows until it is not filled.
    for (size_t size = KIB(4);; size *= 8) {
        size = size < limit ? size : limit;
        char *buffer = allocate(size + 1);
        bytes = (struct bytes){buffer, buffer ? fill(file, buffer, size, offset) : 0};
        if (bytes.size < size || size == limit) {
            break;
        }
    }
    close(file);
    return bytes;
}

const char *read_text(const char *path) {
    return read_bytes(path, 0, KIB(64)).data;
}

const char *search_file(const char *path, size_t offset, size_t limit, const char *marker) {
    static char window[KIB(32)];
    size_t length = strlen(marker);
    int file = open_regular(path);
    if (file < 0) {
        return NULL;
    }
    const char *rest = NULL;
    // The windows overlap, so that a marker on the edge of one is whole in the next.
    for (size_t done = 0; done < limit; done += sizeof window - length) {
        size_t size = fill(file, window, sizeof window, offset + done);
        const char *found = memmem(window, size, marker, length);
        if (found) {
            rest = read_bytes(path, offset + done + (size_t)(found - window) + length, KIB(4)).data;
        }
        if (found || size < sizeof window) {
            break;
        }
    }
    close(file);
    return rest;
}

bool tail_contains(const char *path, size_t limit, const char *marker) {
    size_t size = file_size(path);
    return search_file(path, size > limit ? size - limit : 0, limit, marker) != NULL;
}

const char *read_link(const char *path) {
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    return length > 0 ? slice(target, (size_t)length) : "";
}
