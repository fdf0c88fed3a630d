#include "library/process.h"

#include <elf.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/files.h"
#include "runtimes/runtime.h"

// This is null under musl.
extern const char gnu_get_libc_version[] __attribute__((weak));
// This is null under glibc before 2.16.
extern unsigned long getauxval(unsigned long type) __attribute__((weak));

struct list process_arguments(void) {
    // The kernel allows arguments and variables 6 MiB together.
    struct bytes line = read_bytes("/proc/self/cmdline", 0, MIB(6));
    struct list arguments = {0};
    for (size_t at = 0; at < line.size; at += strlen(line.data + at) + 1) {
        push(&arguments, line.data + at);
    }
    return out_of_memory ? (struct list){0} : arguments;
}

const char *process_path(void) {
    return read_link("/proc/self/exe");
}

const char *process_libc(void) {
    return gnu_get_libc_version ? GLIBC : MUSL;
}

void commit_variables(void) {
    // The old array stays as it is, since Go's runtime finds the kernel's auxiliary vector by walking to its end.
    struct list entries = variables();
    char **copy = allocate((entries.count + 1) * sizeof *copy);
    if (!out_of_memory) {
        environ = memcpy(copy, entries.items, entries.count * sizeof *copy);
    }
}

void commit_variables_in_place(void) {
    struct list entries = variables();
    size_t room = 0;
    while (environ[room]) {
        room++;
    }
    if (out_of_memory || entries.count > room) {
        return;
    }
    for (size_t i = 0; i < room; i++) {
        environ[i] = i < entries.count ? (char *)entries.items[i] : NULL;
    }
}

static void execute(const char *path, const char *const *arguments) {
    if (!out_of_memory) {
        syscall(SYS_execve, path, arguments, variables().items);
    }
}

void start_again(void) {
    struct list arguments = process_arguments();
    if (arguments.count == 0) {
        return;
    }
    // The kernel names a process after the path that it was asked to run, so the same path is asked for again. There is
    // no AT_BASE if that was the loader itself, which then puts its argument in AT_EXECFN.
    const char *asked = getauxval && getauxval(AT_BASE) ? (const char *)getauxval(AT_EXECFN) : NULL;
    if (asked && !equals(read_bytes(asked, 0, 2).data, "#!")) {
        execute(asked, arguments.items);
    } else if (asked) {
        // For a script, the kernel has put the interpreter in front, and will do so again.
        size_t script = 1;
        while (script < arguments.count && !equals(arguments.items[script], asked)) {
            script++;
        }
        if (script < arguments.count) {
            execute(asked, arguments.items + script);
        }
    }
    execute(process_path(), arguments.items);
}
