// .NET, which loads a startup hook and a native profiler that variables name.

#include <string.h>

#include "common/environment.h"
#include "common/files.h"
#include "common/version.h"
#include "runtimes/other_agents.h"
#include "runtimes/runtime.h"

// This is null unless the program is a single file with the whole runtime in it.
extern const char DotNetRuntimeInfo[] __attribute__((weak));

#define PROFILER_ID "{918728DD-259F-4A6A-AC2B-B85E1B658318}"
#define PROFILER_FILE "OpenTelemetry.AutoInstrumentation.Native.so"
#ifdef __aarch64__
#define ARCHITECTURE "arm64"
#else
#define ARCHITECTURE "x64"
#endif

/// Whether a program is the `dotnet` command, and not an application's own executable.
static bool is_dotnet_command(const struct program *program) {
    return equals(base_name(program->path), "dotnet");
}

static bool is_runtime(const struct program *program) {
    return is_dotnet_command(program) || DotNetRuntimeInfo ||
           search_file(program->path, 0, KIB(256), "hostfxr_main_startupinfo");
}

/// Returns the path of the application's assembly without `.dll`, or null if the program runs none.
static const char *application_of(const struct program *program) {
    if (!is_dotnet_command(program)) {
        return program->path;
    }
    for (size_t i = 0; i < program->arguments.count; i++) {
        const char *argument = program->arguments.items[i];
        if (ends_with(argument, ".dll") || ends_with(argument, ".exe")) {
            return slice(argument, strlen(argument) - strlen(".dll"));
        }
        // Each option of the host has a value. Any other word but `exec` is a command of the SDK.
        if (starts_with(argument, "--")) {
            i++;
        } else if (!equals(argument, "exec")) {
            break;
        }
    }
    return NULL;
}

static bool is_tool(const struct program *program) {
    const char *application = application_of(program);
    return !application || starts_with(application, format("%s/sdk/", folder_of(program->path)));
}

/// Looks for `marker` in one of the application's JSON files, and returns what follows it or null.
static const char *search_json(const struct program *program, const char *kind, const char *marker) {
    const char *application = application_of(program);
    if (!application) {
        return NULL;
    }
    // An application that is published as a single file has them inside.
    const char *file = format("%s.%s.json", application, kind);
    bool is_bundled = !is_dotnet_command(program) && !is_readable(format("%s.dll", application));
    return search_file(is_bundled ? application : file, 0, MIB(256), marker);
}

static const char *version(const struct program *program) {
    const char *options = search_json(program, "runtimeconfig", "\"runtimeOptions\":");
    const char *value = after(after(options, "\"Microsoft."), "\"version\"");
    return version_at(after(value, "\""));
}

/// Whether the application names a profiler that is not ours, be it on or off.
static bool names_other_profiler(void) {
    const char *id = is_empty(variable("DOTNET_PROFILER")) ? variable("CORECLR_PROFILER") : variable("DOTNET_PROFILER");
    return !is_empty(id) && !equals(id, PROFILER_ID);
}

static const char *other_agent(const struct program *program) {
    const char *home = variable("OTEL_DOTNET_AUTO_HOME");
    if (!is_empty(home) && !equals(home, program->agent)) {
        return OWN_OPENTELEMETRY;
    }
    bool is_on = equals(variable("CORECLR_ENABLE_PROFILING"), "1") || equals(variable("DOTNET_ENABLE_PROFILING"), "1");
    if (is_on && names_other_profiler()) {
        return "a profiler, and .NET takes only one";
    }
    const char *hooks = variable("DOTNET_STARTUP_HOOKS");
    const char *hook = agent_named_in(without_item(hooks, format("%s/%s", program->agent, DOTNET.entry), ":"));
    if (hook) {
        return hook;
    }
    return search_json(program, "deps", "\"OpenTelemetry/") ? OWN_SDK : NULL;
}

static const char *obstacle(const struct program *program) {
    const char *value = search_json(program, "runtimeconfig", "\"System.StartupHookProvider.IsSupported\":");
    bool has_no_hooks = value && starts_with(value + strspn(value, " "), "false");
    return has_no_hooks ? "the application was built without startup hooks, as trimmed ones are" : NULL;
}

static bool is_intact(const char *hook) {
    return equals(read_bytes(hook, 0, 2).data, "MZ");
}

static void load_profiler(const struct program *program) {
    // Images from 1.16 have the first folder, and earlier ones only the second.
    const char *folder = format("%s/linux%s", program->agent, equals(program->libc, MUSL) ? "-musl" : "");
    const char *path = format("%s/" PROFILER_FILE, folder);
    if (!is_readable(path)) {
        path = format("%s-" ARCHITECTURE "/" PROFILER_FILE, folder);
    }
    // Our settings must not mix with another profiler's.
    if (is_readable(path) && !names_other_profiler()) {
        set_default("CORECLR_ENABLE_PROFILING", "1");
        set_default("CORECLR_PROFILER", PROFILER_ID);
        set_default("CORECLR_PROFILER_PATH", path);
    }
}

static void append_if_present(const char *name, const char *agent, const char *file) {
    const char *path = format("%s/%s", agent, file);
    if (is_readable(path)) {
        append_item(name, path);
    }
}

static void load(const struct program *program, const char *volume) {
    (void)volume;
    load_profiler(program);
    set_default("OTEL_DOTNET_AUTO_HOME", program->agent);
    append_if_present("DOTNET_STARTUP_HOOKS", program->agent, DOTNET.entry);
    append_if_present("DOTNET_ADDITIONAL_DEPS", program->agent, "AdditionalDeps");
    append_if_present("DOTNET_SHARED_STORE", program->agent, "store");
}

const struct runtime DOTNET = {
    .language = "dotnet",
    .title = ".NET",
    .memory_floor = 96,
    .entry = "net/OpenTelemetry.AutoInstrumentation.StartupHook.dll",
    .is_runtime = is_runtime,
    .is_tool = is_tool,
    .version = version,
    .other_agent = other_agent,
    .obstacle = obstacle,
    .is_intact = is_intact,
    .load = load,
};
