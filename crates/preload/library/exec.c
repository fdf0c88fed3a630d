// These functions may run after vfork() or in a signal handler, so they use only the stack.

#include "library/exec.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/names.h"
#include "common/text.h"

#define EXPORTED __attribute__((visibility("default")))
#define PRELOAD_ENTRY "LD_PRELOAD="

// Under glibc before 2.34, this is null unless the process has libdl, as one with another wrapper of execve() does.
extern void *dlsym(void *handle, const char *name) __attribute__((weak));
#define RTLD_NEXT ((void *)-1)

/// Past these bounds, which keep the stack small, a program's variables are passed on as they are.
enum { MOST_VARIABLES = 8192, LONGEST_PRELOAD = 4096 };

typedef int (*exec_function)(const char *file, char *const arguments[], char *const variables[]);

static const char *followed_library;
static bool creates_variable;
static exec_function next_execve;
static int (*next_execvp)(const char *file, char *const arguments[]);

void follow_programs(const char *library, bool even_if_unset) {
    followed_library = library;
    creates_variable = even_if_unset;
    if (dlsym) {
        next_execve = dlsym(RTLD_NEXT, "execve");
        next_execvp = dlsym(RTLD_NEXT, "execvp");
    }
}

static char *append(char *end, const char *text) {
    size_t length = strlen(text);
    memcpy(end, text, length + 1);
    return end + length;
}

/// Calls `exec`, with the library in LD_PRELOAD if the program is to have it.
static int exec_with_library(exec_function exec, const char *file, char *const arguments[], char *const variables[]) {
    const char *own = "";
    bool has_agents = false;
    size_t count = 0;
    for (; variables && variables[count]; count++) {
        has_agents |= starts_with(variables[count], AGENTS "=");
        own = starts_with(variables[count], PRELOAD_ENTRY) ? variables[count] + strlen(PRELOAD_ENTRY) : own;
    }
    bool is_wanted = followed_library && has_agents && (*own || creates_variable) && !contains(own, "/" LIBRARY_NAME);
    bool fits = is_wanted && count <= MOST_VARIABLES && strlen(own) + strlen(followed_library) <= LONGEST_PRELOAD;
    // After chroot() the file is gone, and the loader would complain in every program.
    if (!fits || access(followed_library, R_OK) != 0) {
        return exec(file, arguments, variables);
    }

    char entry[sizeof PRELOAD_ENTRY + strlen(own) + 1 + strlen(followed_library)];
    append(append(append(append(entry, PRELOAD_ENTRY), own), *own ? ":" : ""), followed_library);
    char *changed[count + 2];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!starts_with(variables[i], PRELOAD_ENTRY)) {
            changed[kept++] = variables[i];
        }
    }
    changed[kept] = entry;
    changed[kept + 1] = NULL;
    return exec(file, arguments, changed);
}

static int plain_execve(const char *path, char *const arguments[], char *const variables[]) {
    return next_execve ? next_execve(path, arguments, variables) : (int)syscall(SYS_execve, path, arguments, variables);
}

static int plain_execvp(const char *file, char *const arguments[], char *const variables[]) {
    return next_execvp && variables == environ ? next_execvp(file, arguments) : execvpe(file, arguments, variables);
}

EXPORTED int execve(const char *path, char *const arguments[], char *const variables[]) {
    return exec_with_library(plain_execve, path, arguments, variables);
}

EXPORTED int execvp(const char *file, char *const arguments[]) {
    return exec_with_library(plain_execvp, file, arguments, environ);
}
