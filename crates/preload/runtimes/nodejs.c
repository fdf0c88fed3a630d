// Node.js, which first runs a file that NODE_OPTIONS names. Ours is startup/start.cjs.

#include "common/environment.h"
#include "common/files.h"
#include "common/names.h"
#include "runtimes/other_agents.h"
#include "runtimes/runtime.h"

// This is node::Start(), which is null in any other program.
extern const char node_start[] __asm__("_ZN4node5StartEiPPc") __attribute__((weak));

static bool is_runtime(const struct program *program) {
    return node_start || is_one_of(base_name(program->path), WORDS("node", "nodejs"));
}

static bool loads_a_module(const char *option) {
    return is_one_of(option, WORDS("-r", "--require", "--import", "--loader", "--experimental-loader"));
}

static bool reads_variables(const char *option) {
    return is_one_of(option, WORDS("--env-file", "--env-file-if-exists"));
}

/// Returns the number of arguments that are Node.js's own options. The script comes after them.
static size_t count_options(struct list arguments) {
    size_t count = 0;
    while (count < arguments.count && arguments.items[count][0] == '-') {
        const char *option = arguments.items[count];
        bool has_value = loads_a_module(option) || reads_variables(option) ||
                         is_one_of(option, WORDS("-C", "--conditions", "--title"));
        count += has_value && count + 1 < arguments.count ? 2 : 1;
    }
    return count;
}

/// Returns the options of NODE_OPTIONS and of the arguments. A value is an item of its own, even if `=` joined it.
static struct list options_of(const struct program *program) {
    struct list options = split(variable("NODE_OPTIONS"), " =\"");
    size_t count = count_options(program->arguments);
    for (size_t i = 0; i < count; i++) {
        const char *argument = program->arguments.items[i];
        push(&options, until(argument, "="));
        if (contains(argument, "=")) {
            push(&options, after(argument, "="));
        }
    }
    return options;
}

static bool is_tool(const struct program *program) {
    struct list arguments = program->arguments;
    if (arguments.count > 0 &&
        is_one_of(arguments.items[0], WORDS("-v", "--version", "-h", "--help", "-c", "--check"))) {
        return true;
    }
    size_t index = count_options(arguments);
    const char *script = index < arguments.count ? until(base_name(arguments.items[index]), ".") : "";
    // A project may keep a release of Yarn, under a name such as yarn-4.5.0.cjs.
    return is_one_of(script,
                     WORDS("npm", "npm-cli", "npx", "npx-cli", "yarn", "yarnpkg", "pnpm", "pnpx", "corepack")) ||
           (starts_with(script, "yarn-") && contains(arguments.items[index], ".yarn/releases/"));
}

static const char *other_agent(const struct program *program) {
    struct list options = options_of(program);
    const char *found = NULL;
    for (size_t i = 1; i < options.count && !found; i++) {
        found = loads_a_module(options.items[i - 1]) ? agent_named_in(options.items[i]) : NULL;
    }
    return found;
}

/// Whether a file for --env-file sets a variable that we would set. Node.js would then ignore the file's value.
static bool would_be_hidden(const char *file) {
    struct list lines = split(read_text(file), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        // The name is the last word before `=`, since `export` may come first.
        struct list words = split(until(until(lines.items[i], "#"), "="), " \t");
        const char *name = words.count > 0 ? words.items[words.count - 1] : "";
        if (!variable(name) && (equals(name, "NODE_OPTIONS") || variable(format(DEFAULT_PREFIX "%s", name)))) {
            return true;
        }
    }
    return false;
}

static const char *obstacle(const struct program *program) {
    struct list options = options_of(program);
    for (size_t i = 0; i < options.count; i++) {
        if (is_one_of(options.items[i], WORDS("--permission", "--experimental-permission", "--experimental-policy"))) {
            return "Node.js runs with permissions or a policy, which would refuse the agent's files";
        }
        if (i > 0 && reads_variables(options.items[i - 1]) && would_be_hidden(options.items[i])) {
            return "--env-file sets NODE_OPTIONS or a variable of the agent's: set it in the environment instead";
        }
    }
    return NULL;
}

static const char *tight_memory(const struct program *program) {
    struct list options = options_of(program);
    unsigned long long heap_mib = 0;
    // The last one counts, and arguments come after NODE_OPTIONS.
    for (size_t i = 1; i < options.count; i++) {
        if (is_one_of(options.items[i - 1], WORDS("--max-old-space-size", "--max_old_space_size"))) {
            const char *value = options.items[i];
            heap_mib = read_number(&value);
        }
    }
    return heap_mib > 0 && heap_mib < 24 ? "--max-old-space-size is less than 24Mi, which the agent needs" : NULL;
}

static void load(const struct program *program, const char *volume) {
    set_default("BINNACLE_NODEJS_AGENT", program->agent);
    append_item("NODE_OPTIONS", format("--require %s/nodejs/start.cjs", volume));
}

const struct runtime NODEJS = {
    .language = "nodejs",
    .title = "Node.js",
    .memory_floor = 64,
    .entry = "autoinstrumentation.js",
    .has_startup_file = true,
    .is_runtime = is_runtime,
    .is_tool = is_tool,
    .other_agent = other_agent,
    .obstacle = obstacle,
    .tight_memory = tight_memory,
    .load = load,
};
