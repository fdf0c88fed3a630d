// Python, which first imports a module `sitecustomize` from PYTHONPATH. Ours is startup/sitecustomize.py.

#include <string.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/files.h"
#include "runtimes/other_agents.h"
#include "runtimes/runtime.h"

// This is null unless the program is the interpreter, or is linked with it.
extern const char Py_Initialize[] __attribute__((weak));

/// What the interpreter's arguments ask for.
struct invocation {
    /// The letters of its short options.
    const char *flags;
    /// The name of the module or script to run, without its folder. It is empty for a command or standard input.
    const char *target;
};

/// Whether a name is `stem` with at most a version after it, as python3.12 and pip3 are.
static bool is_named(const char *name, const char *stem) {
    return starts_with(name, stem) && (!name[strlen(stem)] || strchr("23", name[strlen(stem)]));
}

static bool is_interpreter(const struct program *program) {
    const char *name = base_name(program->path);
    return is_named(name, "python") || is_named(name, "pypy") || is_named(name, "platform-python");
}

static bool is_runtime(const struct program *program) {
    // These servers load Python as a plugin.
    const char *const *hosts = WORDS("uwsgi", "uwsgi-core", "httpd", "apache2", "unitd");
    return is_interpreter(program) || Py_Initialize || is_one_of(base_name(program->path), hosts) ||
           search_file(program->path, 0, KIB(256), "Py_Initialize");
}

static struct invocation invocation_of(const struct program *program) {
    enum { MOST_OPTIONS = 64 };
    struct invocation invocation = {.flags = "", .target = ""};
    struct list arguments = is_interpreter(program) ? program->arguments : (struct list){0};
    for (size_t i = 0; i < arguments.count && i < MOST_OPTIONS; i++) {
        const char *argument = arguments.items[i];
        if (argument[0] != '-' || !argument[1]) {
            invocation.target = base_name(argument);
            break;
        }
        if (argument[1] == '-') {
            continue;
        }
        // Letters may be joined. One that takes a value is the last, and the value is the rest or the next argument.
        const char *last = argument + strcspn(argument, "cmWX");
        invocation.flags = format("%s%.*s", invocation.flags, (int)(last - argument), argument);
        if (!*last) {
            continue;
        }
        const char *value = last[1] || i + 1 == arguments.count ? last + 1 : arguments.items[++i];
        if (*last == 'm') {
            invocation.target = value;
        }
        if (*last == 'm' || *last == 'c') {
            break;
        }
    }
    return invocation;
}

static bool is_isolated(struct invocation invocation) {
    return invocation.flags[strcspn(invocation.flags, "EIS")];
}

static bool is_tool(const struct program *program) {
    struct invocation invocation = invocation_of(program);
    // A start script may run `python -I -c ...` before the application, whose agent would then seem to have stood down.
    if (is_isolated(invocation) && (is_empty(invocation.target) || equals(invocation.target, "-")) && getpid() != 1) {
        return true;
    }
    const char *const *tools = WORDS("ensurepip", "venv", "virtualenv", "compileall", "poetry", "pipenv", "pdm",
                                     "hatch", "conda", "supervisord", "supervisorctl", "lsb_release");
    const char *first = program->arguments.count > 0 ? program->arguments.items[0] : "";
    return is_one_of(first, WORDS("-V", "-VV", "--version", "-h", "--help")) || is_named(invocation.target, "pip") ||
           is_one_of(invocation.target, tools);
}

static const char *other_agent(const struct program *program) {
    const char *target = invocation_of(program).target;
    if (is_one_of(target, WORDS("ddtrace-run", "newrelic-admin", "opentelemetry-instrument"))) {
        return agent_named_in(target);
    }
    // Those launchers put a folder with their own sitecustomize on the path of the application.
    struct list folders = split(variable("PYTHONPATH"), ":");
    const char *found = NULL;
    for (size_t i = 0; i < folders.count && !found; i++) {
        bool is_from_launcher = is_one_of(base_name(folders.items[i]), WORDS("bootstrap", "auto_instrumentation"));
        found = is_from_launcher ? agent_named_in(folders.items[i]) : NULL;
    }
    return found;
}

static const char *obstacle(const struct program *program) {
    return is_isolated(invocation_of(program)) ? "Python runs with -E, -I or -S, and so loads no start-up file" : NULL;
}

static void load(const struct program *program, const char *volume) {
    set_default("BINNACLE_PYTHON_AGENT", format("%s/%s", program->agent, program->libc));
    prepend_item("PYTHONPATH", format("%s/python", volume));
}

const struct runtime PYTHON = {
    .language = "python",
    .title = "Python",
    .memory_floor = 64,
    .entry = "opentelemetry/instrumentation/auto_instrumentation/sitecustomize.py",
    .has_build_for_each_libc = true,
    .has_startup_file = true,
    .is_runtime = is_runtime,
    .is_tool = is_tool,
    .other_agent = other_agent,
    .obstacle = obstacle,
    .load = load,
};
