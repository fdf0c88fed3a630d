#include "library/log.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/names.h"
#include "common/text.h"

/// The most ancestors of a process that are looked at.
enum { DEEPEST = 16 };

static unsigned long long parent_of(unsigned long long pid) {
    const char *text = after(read_text(format("/proc/%llu/status", pid)), "\nPPid:\t");
    return text ? read_number(&text) : 0;
}

/// Returns the oldest ancestor that belongs to the container, or 0. PID 1 need not, if the pod shares its processes.
static unsigned long long first_process(void) {
    unsigned long long first = 0;
    unsigned long long pid = (unsigned long long)getppid();
    for (int depth = 0; depth < DEEPEST && pid != 0; depth++) {
        if (!search_file(format("/proc/%llu/environ", pid), 0, MIB(1), CONTAINER "=")) {
            break;
        }
        first = pid;
        pid = parent_of(pid);
    }
    return first;
}

const char *log_path(void) {
    unsigned long long first = first_process();
    const char *path = format("/proc/%llu/fd/2", first);
    struct stat status;
    // A container's log is a pipe or a terminal.
    bool is_stream = first && file_status(path, 0, &status) && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode));
    const char *target = is_stream ? read_link(path) : "";
    return is_stream && !equals(target, "/dev/null") && !equals(target, read_link("/proc/self/fd/2")) ? path : NULL;
}

bool is_in_exec_session(const char *container) {
    // Its first process has no parent in the container, and is not PID 1.
    unsigned long long pid = (unsigned long long)getpid();
    for (int depth = 0; depth < DEEPEST && pid > 1; depth++) {
        pid = parent_of(pid);
    }
    // If the pod shares its processes, the same is true of the application, and the two cannot be told apart.
    return pid == 0 && equals(search_file("/proc/1/environ", 0, MIB(1), CONTAINER "="), container);
}

static const char *marker_of(struct log log, struct verdict verdict) {
    return format("%s/%s.%s.%s", log.volume, log.container, log.language, verdict.code ? verdict.code : "loaded");
}

/// Returns when a file or link was last changed, in nanoseconds, or 0.
static long long changed_at(const char *path) {
    struct stat status;
    bool exists = file_status(path, AT_SYMLINK_NOFOLLOW, &status);
    return exists ? status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec : 0;
}

bool was_said(struct log log, struct verdict verdict) {
    // The container runtime makes the link /dev/fd anew for each start.
    long long said_at = changed_at(marker_of(log, verdict));
    return said_at != 0 && said_at >= changed_at("/dev/fd");
}

static bool write_line(int file, const char *line) {
    // Writing to a full pipe would wait, and writing to one that nobody reads would end the process.
    struct pollfd stream = {.fd = file, .events = POLLOUT};
    return poll(&stream, 1, 0) == 1 && stream.revents == POLLOUT && write(file, line, strlen(line)) > 0;
}

void say(struct log log, struct verdict verdict) {
    if (was_said(log, verdict)) {
        return;
    }
    const char *path = log_path();
    int file = path ? open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    bool is_written = write_line(file < 0 ? STDERR_FILENO : file, verdict_line(log.language, log.container, verdict));
    if (file >= 0) {
        close(file);
    }
    if (is_written) {
        // The old marker may be another user's, and so can be removed but not touched.
        const char *marker = marker_of(log, verdict);
        unlink(marker);
        file = open(marker, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        if (file >= 0) {
            close(file);
        }
    }
}
