// The helper program, which a pod's init containers run. It is static, so that it works in any image.

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/files.h"
#include "helper/commands.h"
#include "helper/tree.h"
#include "runtimes/decision.h"

static int usage(void) {
    (void)fputs("usage: binnacle-preload install FOLDER\n"
                "       binnacle-preload inspect [COMMAND]\n"
                "       binnacle-preload copy LANGUAGE FOLDER [--limit BYTES] [--image FOLDER] [--message FILE]\n",
                stderr);
    return 2;
}

/// Copies the program's own folder to the volume. Nothing else can run without that, so only this command may fail.
static int install(const char *own_folder, const char *volume) {
    unsigned long long room = ULLONG_MAX;
    if (!copy_tree(own_folder, volume, &room)) {
        (void)fprintf(stderr, "binnacle: cannot copy %s to %s: %s\n", own_folder, volume, strerror(errno));
        return 1;
    }
    return 0;
}

/// Reads the arguments of `copy`, and returns whether they are right.
static bool parse_copy(char **arguments, int count, struct copy_job *job) {
    if (count < 2 || count % 2 != 0) {
        return false;
    }
    *job = (struct copy_job){.runtime = runtime_of(arguments[0]),
                             .folder = arguments[1],
                             .image = "",
                             .message = "/dev/termination-log",
                             .limit = ULLONG_MAX};
    for (int i = 2; i < count; i += 2) {
        const char *value = arguments[i + 1];
        if (equals(arguments[i], "--limit")) {
            job->limit = read_number(&value);
        } else if (equals(arguments[i], "--image")) {
            job->image = value;
        } else if (equals(arguments[i], "--message")) {
            job->message = value;
        } else {
            return false;
        }
    }
    return job->runtime != NULL;
}

int main(int count, char **arguments) {
    // The installer, the inspectors, the copiers and the application may all be different users.
    umask(022);
    // A limit on the size of files is then an error like a full disk.
    (void)signal(SIGXFSZ, SIG_IGN);
    const char *own_folder = folder_of(read_link("/proc/self/exe"));
    const char *command = count > 1 ? arguments[1] : "";
    struct copy_job job;

    if (equals(command, "install") && count == 3) {
        return install(own_folder, arguments[2]);
    }
    if (equals(command, "inspect")) {
        inspect(own_folder, arguments[2]);
        return 0;
    }
    if (equals(command, "copy") && parse_copy(arguments + 2, count - 2, &job)) {
        copy(own_folder, job);
        return 0;
    }
    return usage();
}
