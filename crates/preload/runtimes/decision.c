#include "runtimes/decision.h"

#include <string.h>

#include "common/environment.h"
#include "common/files.h"
#include "common/names.h"
#include "common/version.h"
#include "runtimes/other_agents.h"

const struct runtime *runtime_of(const char *language) {
    const struct runtime *const runtimes[] = {&JAVA, &NODEJS, &PYTHON, &DOTNET, NULL};
    const struct runtime *const *runtime = runtimes;
    while (*runtime && !equals((*runtime)->language, language)) {
        runtime++;
    }
    return *runtime;
}

struct agent parse_agent(const char *item) {
    const char *folder = after(item, "=");
    return (struct agent){.runtime = is_empty(folder) ? NULL : runtime_of(until(item, "=")), .folder = folder};
}

const char *container_name(void) {
    enum { LONGEST = 63 };
    const char *name = variable(CONTAINER);
    size_t length = name ? strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-") : 0;
    return length > 0 && length <= LONGEST && !name[length] ? name : NULL;
}

static struct verdict judge_other_agents(const struct runtime *runtime, const struct program *program) {
    if (equals(variable(ALLOW_OTHER_AGENT), "true")) {
        return NO_OBJECTION;
    }
    const char *other = runtime->other_agent(program);
    other = other ? other : agent_of_any_language();
    return other ? (struct verdict){OTHER_AGENT, format("the application already has %s", other)} : NO_OBJECTION;
}

static struct verdict judge_memory(const struct runtime *runtime, const struct program *program) {
    const char *tight = runtime->tight_memory ? runtime->tight_memory(program) : NULL;
    if (tight) {
        return (struct verdict){MEMORY_TOO_LOW, tight};
    }
    const char *text = variable(MEMORY_LIMIT);
    unsigned long long limit = text ? read_number(&text) : 0;
    if (limit == 0 || limit >= MIB(runtime->memory_floor)) {
        return NO_OBJECTION;
    }
    const char *reason = format("the memory limit of %lluMi is less than %uMi, which the agent needs", limit / MIB(1),
                                runtime->memory_floor);
    return (struct verdict){MEMORY_TOO_LOW, reason};
}

struct verdict judge_program(const struct runtime *runtime, const struct program *program) {
    struct verdict verdict = judge_other_agents(runtime, program);
    if (verdict.code) {
        return verdict;
    }
    const char *obstacle = runtime->obstacle(program);
    return obstacle ? (struct verdict){UNSUPPORTED_RUNTIME, obstacle} : judge_memory(runtime, program);
}

struct verdict judge_agent(const struct runtime *runtime, const char *folder, const char *libc, const char *version) {
    const char *needs = read_text(format(NEEDS_FILE, folder));
    if (!needs) {
        return (struct verdict){AGENT_ERROR, "the agent's files could not be copied, or do not fit in their volume"};
    }
    const char *build = runtime->has_build_for_each_libc ? format("%s/%s", folder, libc) : folder;
    if (!is_readable(build)) {
        return (struct verdict){AGENT_ERROR, format("the agent's image has no build for %s", libc)};
    }
    const char *entry = format("%s/%s", build, runtime->entry);
    if (!is_readable(entry)) {
        return (struct verdict){AGENT_ERROR, format("the agent's image has no %s", base_name(entry))};
    }
    if (runtime->is_intact && !runtime->is_intact(entry)) {
        return (struct verdict){AGENT_ERROR, format("the agent's %s is damaged", base_name(entry))};
    }
    const char *floor = version ? unmet_floor(version, needs) : NULL;
    if (floor) {
        const char *reason = format("%s %s is older than %s, which the agent needs", runtime->title, version, floor);
        return (struct verdict){RUNTIME_TOO_OLD, reason};
    }
    return NO_OBJECTION;
}
