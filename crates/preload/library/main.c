// The preload library. It runs before main() in each process of an instrumented container; see docs/preload.md.

#include <errno.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/names.h"
#include "library/defaults.h"
#include "library/exec.h"
#include "library/ld_preload.h"
#include "library/log.h"
#include "library/process.h"
#include "runtimes/decision.h"

// These are null in a process without a C library.
#pragma weak environ
#pragma weak __errno_location

/// Whether a program is one of the shells that are known to start every program with execve().
static bool is_shell(const char *path) {
    const char *const *shells = WORDS("sh", "ash", "dash", "bash");
    bool is_known_file = is_one_of(base_name(path), shells) || equals(base_name(path), "busybox");
    return is_known_file && is_one_of(program_invocation_short_name, shells);
}

/// Gives a shell the variables that it would have alone, so that `${JAVA_TOOL_OPTIONS:-x}` and the like keep working.
static void leave_shell_pristine(const char *volume) {
    undo_additions();
    hide_library(volume);
    commit_variables_in_place();
}

static struct verdict judge(const struct runtime *runtime, const struct program *program) {
    struct verdict verdict = judge_program(runtime, program);
    if (verdict.code) {
        return verdict;
    }
    return judge_agent(runtime, program->agent, program->libc, runtime->version ? runtime->version(program) : NULL);
}

/// Tells a start-up file how to write its verdict.
static void describe_log(void) {
    const char *path = log_path();
    if (path) {
        set_default(LOG, path);
    }
}

static void load(const struct runtime *runtime, const struct program *program, struct log log) {
    apply_defaults(runtime);
    runtime->load(program, log.volume);
    if (runtime->has_startup_file) {
        describe_log();
    }
}

/// Loads the agent into a runtime, or stands down and says why.
static void decide(const struct runtime *runtime, const struct program *program, struct log log) {
    // A parent may have had an agent that does not suit this process, so each starts from the application's own values.
    undo_additions();
    if (runtime->is_tool(program)) {
        commit_variables();
        return;
    }
    struct verdict verdict = judge(runtime, program);
    if (!verdict.code) {
        load(runtime, program, log);
    }
    if (out_of_memory) {
        verdict = (struct verdict){AGENT_ERROR, "the library ran out of memory for the arguments and variables"};
    }
    // A probe has one second by default, which is about what an agent takes to load.
    if (is_in_exec_session(log.container)) {
        return;
    }
    commit_variables();

    // Libraries run helpers in ways that take no agent, such as `python -I`. That says nothing about the application.
    bool is_helper = equals(verdict.code, UNSUPPORTED_RUNTIME) && was_said(log, NO_OBJECTION);
    bool is_undecided = !verdict.code && runtime->has_startup_file;
    if (!is_helper && !is_undecided) {
        say(log, verdict);
    }
}

static void start(void) {
    const char *volume = find_volume();
    const char *container = container_name();
    if (!volume || !container) {
        return;
    }
    restore_own_preload(volume, container);
    struct program program = {.path = process_path(), .libc = process_libc()};
    follow_programs(marked_library(volume), is_shell(program.path));
    if (is_shell(program.path)) {
        leave_shell_pristine(volume);
        return;
    }

    struct list agents = split(variable(AGENTS), ",");
    for (size_t i = 0; i < agents.count; i++) {
        struct agent agent = parse_agent(agents.items[i]);
        if (agent.runtime && agent.runtime->is_runtime(&program)) {
            struct list all = process_arguments();
            program.arguments = all.count > 0 ? (struct list){.items = all.items + 1, .count = all.count - 1} : all;
            program.agent = agent.folder;
            decide(agent.runtime, &program, (struct log){volume, container, agent.runtime->language});
            return;
        }
    }
}

__attribute__((constructor)) static void on_load(void) {
    if (&environ && environ && __errno_location) {
        int saved = errno;
        start();
        errno = saved;
    }
}
