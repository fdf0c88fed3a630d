#include "helper/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST = 64, BLOCK_SIZE = 4096 };

struct list list_folder(const char *path) {
    struct list names = {0};
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (!is_one_of(entries[i]->d_name, WORDS(".", ".."))) {
            push(&names, format("%s", entries[i]->d_name));
        }
        free(entries[i]);
    }
    free(entries);
    return names;
}

static bool write_all(int file, const char *data, size_t size) {
    while (size > 0) {
        ssize_t count = write(file, data, size);
        if (count <= 0) {
            return false;
        }
        data += count;
        size -= (size_t)count;
    }
    return true;
}

/// Opens a new file. Init containers run again when a pod's sandbox is replaced, so there may be an old one.
static int create(int folder, const char *name, mode_t mode) {
    const int flags = O_WRONLY | O_CREAT | O_EXCL;
    int file = openat(folder, name, flags, mode);
    return file < 0 && errno == EEXIST && unlinkat(folder, name, 0) == 0 ? openat(folder, name, flags, mode) : file;
}

/// Closes a file, if it is open, without changing errno.
static void release(int file) {
    int cause = errno;
    if (file >= 0) {
        close(file);
    }
    errno = cause;
}

bool write_file(const char *path, const char *text) {
    int file = create(AT_FDCWD, path, 0644);
    bool is_written = file >= 0 && write_all(file, text, strlen(text));
    release(file);
    if (file >= 0 && !is_written) {
        unlink(path);
    }
    return is_written;
}

/// A name in an open folder. Paths are not built, since an agent has tens of thousands of files.
struct place {
    int folder;
    const char *name;
};

static bool copy_file(struct place from, struct place to, const struct stat *status) {
    static char buffer[128 << 10];
    int source = openat(from.folder, from.name, O_RDONLY);
    int copy = source < 0 ? -1 : create(to.folder, to.name, status->st_mode & S_IXUSR ? 0755 : 0644);
    ssize_t count = copy < 0 ? -1 : read(source, buffer, sizeof buffer);
    while (count > 0 && write_all(copy, buffer, (size_t)count)) {
        count = read(source, buffer, sizeof buffer);
    }
    if (count == 0) {
        // Python uses a compiled file only while its source has the time that it had.
        futimens(copy, (struct timespec[]){status->st_atim, status->st_mtim});
    }
    release(source);
    release(copy);
    return count == 0;
}

static bool copy_link(struct place from, struct place to) {
    char target[PATH_MAX] = {0};
    unlinkat(to.folder, to.name, 0);
    return readlinkat(from.folder, from.name, target, sizeof target - 1) > 0 &&
           symlinkat(target, to.folder, to.name) == 0;
}

static bool copy_entry(struct place from, struct place to, int depth, unsigned long long *room);

static bool copy_folder(struct place from, struct place to, int depth, unsigned long long *room) {
    if (mkdirat(to.folder, to.name, 0755) != 0 && errno != EEXIST) {
        return false;
    }
    int source = openat(from.folder, from.name, O_RDONLY | O_DIRECTORY);
    DIR *entries = source < 0 ? NULL : fdopendir(source);
    if (!entries) {
        release(source);
        return false;
    }
    int copy = openat(to.folder, to.name, O_RDONLY | O_DIRECTORY);
    bool is_copied = copy >= 0;
    for (struct dirent *entry = readdir(entries); entry && is_copied; entry = readdir(entries)) {
        const char *name = entry->d_name;
        if (!is_one_of(name, WORDS(".", ".."))) {
            is_copied = copy_entry((struct place){source, name}, (struct place){copy, name}, depth + 1, room);
        }
    }
    release(copy);
    int cause = errno;
    closedir(entries);
    errno = cause;
    return is_copied;
}

static bool copy_entry(struct place from, struct place to, int depth, unsigned long long *room) {
    struct stat status;
    if (fstatat(from.folder, from.name, &status, depth == 0 ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
        return false;
    }
    // The kubelet counts whole blocks, and evicts a pod whose volume is over its limit.
    unsigned long long size = ((unsigned long long)status.st_size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
    if (size > *room || depth > DEEPEST) {
        errno = size > *room ? ENOSPC : ELOOP;
        return false;
    }
    *room -= size;
    if (S_ISDIR(status.st_mode)) {
        return copy_folder(from, to, depth, room);
    }
    if (S_ISLNK(status.st_mode)) {
        return copy_link(from, to);
    }
    return !S_ISREG(status.st_mode) || copy_file(from, to, &status);
}

bool copy_tree(const char *source, const char *destination, unsigned long long *room) {
    return copy_entry((struct place){AT_FDCWD, source}, (struct place){AT_FDCWD, destination}, 0, room);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status;
    (void)kind;
    if (position->level > 0) {
        (void)remove(path);
    }
    return 0;
}

void empty_folder(const char *path) {
    nftw(path, remove_entry, DEEPEST, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
