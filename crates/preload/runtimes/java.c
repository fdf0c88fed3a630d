// The JVM, which loads a jar that JAVA_TOOL_OPTIONS names.

#include <string.h>

#include "common/environment.h"
#include "common/files.h"
#include "common/names.h"
#include "common/version.h"
#include "runtimes/other_agents.h"
#include "runtimes/runtime.h"

// Each is null unless the program is linked with the JDK's launcher, or with the JVM itself.
extern const char JLI_Launch[] __attribute__((weak));
extern const char JNI_CreateJavaVM[] __attribute__((weak));

#define SPACE " \t\r\n"

static bool is_launcher(const struct program *program) {
    return equals(base_name(program->path), "java");
}

static bool is_runtime(const struct program *program) {
    if (is_launcher(program) || JLI_Launch || JNI_CreateJavaVM) {
        return true;
    }
    // Small launchers, such as jsvc and jpackage's, open the JVM later and look one of these names up.
    return search_file(program->path, 0, KIB(256), "JNI_CreateJavaVM") ||
           search_file(program->path, 0, KIB(256), "JLI_Launch");
}

/// Whether the launcher's arguments ask only for a piece of information.
static bool is_query(struct list arguments) {
    const char *previous = "";
    for (size_t i = 0; i < arguments.count; i++) {
        const char *argument = arguments.items[i];
        if (is_one_of(argument,
                      WORDS("-version", "--version", "-fullversion", "--full-version", "-help", "--help", "-h", "-?",
                            "-X", "--list-modules", "--describe-module", "--dry-run", "-Xshare:dump"))) {
            return true;
        }
        bool is_value = is_one_of(previous, WORDS("-cp", "-classpath", "--class-path", "-p", "--module-path")) ||
                        (starts_with(previous, "--add-") && !contains(previous, "="));
        // What follows the application's class, jar or module is the application's to read.
        if ((argument[0] != '-' && !is_value) || starts_with(argument, "--module=")) {
            return false;
        }
        previous = argument;
    }
    return true;
}

static bool is_tool(const struct program *program) {
    if (is_launcher(program)) {
        return is_query(program->arguments);
    }
    // keytool, jcmd and the JDK's other tools are copies of the launcher, and lie beside it.
    return JLI_Launch && is_readable(format("%s/java", folder_of(program->path)));
}

/// Returns the `release` file in which the runtime describes itself, or null.
static const char *release_file(const struct program *program) {
    if (!is_launcher(program)) {
        // An embedder need not use the runtime that JAVA_HOME names, but nothing tells more.
        return variable("JAVA_HOME") ? read_text(format("%s/release", variable("JAVA_HOME"))) : NULL;
    }
    const char *home = folder_of(folder_of(program->path));
    const char *release = read_text(format("%s/release", home));
    return !release && ends_with(home, "/jre") ? read_text(format("%s/release", folder_of(home))) : release;
}

static const char *version(const struct program *program) {
    const char *text = after(release_file(program), "JAVA_VERSION=\"");
    // Distributions' old packages have no such file, and folders such as java-7-openjdk.
    text = text ? text : after(program->path, "/jvm/java-");
    // Java 8 calls itself 1.8.0.
    return text && starts_with(text, "1.") ? version_at(until(text + 2, ".")) : version_at(text);
}

static void push_words(struct list *options, const char *text) {
    struct list words = split(text, SPACE "\"'");
    for (size_t i = 0; i < words.count; i++) {
        push(options, words.items[i]);
    }
}

/// Returns the options of the JVM, from all the places that it reads.
static struct list options_of(const struct program *program) {
    enum { MOST_FILES = 8 };
    struct list options = {0};
    push_words(&options, variable("JAVA_TOOL_OPTIONS"));
    push_words(&options, variable("JDK_JAVA_OPTIONS"));
    push_words(&options, variable("_JAVA_OPTIONS"));
    for (size_t i = 0; i < program->arguments.count; i++) {
        push(&options, program->arguments.items[i]);
    }
    for (size_t i = 0, files = 0; i < options.count && files < MOST_FILES; i++) {
        const char *option = options.items[i];
        const char *file = option[0] == '@' ? option + 1 : after(option, "-XX:VMOptionsFile=");
        if (!file) {
            continue;
        }
        files++;
        struct list lines = split(read_text(file), "\n");
        for (size_t line = 0; line < lines.count; line++) {
            push_words(&options, until(lines.items[line], "#"));
        }
    }
    return options;
}

static const char *our_option(const struct program *program) {
    return format("-javaagent:%s/%s", program->agent, JAVA.entry);
}

static const char *other_agent(const struct program *program) {
    struct list options = options_of(program);
    const char *ours = our_option(program);
    const char *found = NULL;
    for (size_t i = 0; i < options.count && !found; i++) {
        const char *option = options.items[i];
        if (starts_with(option, "-agentpath:")) {
            found = agent_named_in(until(option, "="));
        } else if (starts_with(option, "-javaagent:") && !equals(option, ours)) {
            const char *jar = until(after(option, ":"), "=");
            found = agent_named_in(jar);
            found = found ? found : agent_in_jar(jar);
        }
    }
    return found;
}

/// Whether the JVM would ignore JAVA_TOOL_OPTIONS with our option in it, and so the application's options too.
static bool overflows_options(const struct program *program) {
    enum { LONGEST_IN_JAVA_8 = 1023 };
    const char *own = variable("JAVA_TOOL_OPTIONS");
    own = own ? own : variable(DEFAULT_PREFIX "JAVA_TOOL_OPTIONS");
    // Every runtime from Java 9 on has this file.
    return own && strlen(own) + 1 + strlen(our_option(program)) > LONGEST_IN_JAVA_8 && is_launcher(program) &&
           !is_readable(format("%s/../lib/modules", folder_of(program->path)));
}

static const char *obstacle(const struct program *program) {
    if (overflows_options(program)) {
        return "Java 8 reads only 1023 bytes of JAVA_TOOL_OPTIONS, which leaves no room for the agent";
    }
    // A JVM that is given an agent without this module does not start.
    const char *modules = until(after(release_file(program), "MODULES=\""), "\"");
    if (is_launcher(program) && modules && !find_item(modules, "java.instrument", " ,")) {
        return "this Java runtime was built without the module java.instrument";
    }
    return NULL;
}

/// Reads a size such as `512m`, in bytes.
static unsigned long long read_size(const char *text) {
    unsigned long long size = read_number(&text);
    const char *units = "kKmMgGtT";
    const char *unit = *text ? strchr(units, *text) : NULL;
    return unit ? size << (10 * ((unit - units) / 2 + 1)) : size;
}

/// Whether an option is given, and always with a size below `floor`. It then does not matter which the JVM obeys.
static bool is_set_below(struct list options, const char *option, unsigned long long floor) {
    unsigned long long largest = 0;
    for (size_t i = 0; i < options.count; i++) {
        unsigned long long size =
            starts_with(options.items[i], option) ? read_size(after(options.items[i], option)) : 0;
        largest = size > largest ? size : largest;
    }
    return largest > 0 && largest < floor;
}

static const char *tight_memory(const struct program *program) {
    struct list options = options_of(program);
    if (is_set_below(options, "-Xmx", MIB(24))) {
        return "-Xmx is less than 24Mi, which the agent needs";
    }
    if (is_set_below(options, "-XX:MaxMetaspaceSize=", MIB(32))) {
        return "-XX:MaxMetaspaceSize is less than 32Mi, which the agent needs";
    }
    return NULL;
}

static bool is_intact(const char *jar) {
    // The manifest is usually a jar's first file, and is also listed at its end. The other mark ends every zip file.
    const char *manifest = "META-INF/MANIFEST.MF";
    bool has_manifest = search_file(jar, 0, KIB(4), manifest) || tail_contains(jar, MIB(8), manifest);
    return has_manifest && tail_contains(jar, KIB(65), "PK\5\6");
}

static void load(const struct program *program, const char *volume) {
    (void)volume;
    // A JVM that starts another may pass its own options on as arguments.
    struct list options = options_of(program);
    if (options.count == 0 || !is_one_of(our_option(program), options.items)) {
        append_item("JAVA_TOOL_OPTIONS", our_option(program));
    }
    const char *extensions = format("%s/extensions", program->agent);
    if (is_readable(extensions)) {
        append_item("OTEL_JAVAAGENT_EXTENSIONS", extensions);
    }
}

const struct runtime JAVA = {
    .language = "java",
    .title = "Java",
    .memory_floor = 160,
    .entry = "javaagent.jar",
    .is_runtime = is_runtime,
    .is_tool = is_tool,
    .version = version,
    .other_agent = other_agent,
    .obstacle = obstacle,
    .tight_memory = tight_memory,
    .is_intact = is_intact,
    .load = load,
};
