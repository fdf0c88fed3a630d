// The `inspect` command. It runs in the application's image, with the application's own variables.

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/names.h"
#include "helper/commands.h"
#include "helper/findings.h"
#include "helper/image.h"
#include "helper/tree.h"
#include "runtimes/decision.h"

/// Judges what only the inspector can tell, since the library would never run to say it.
static struct verdict judge_loading(const struct runtime *runtime, const char *path) {
    const char *cause = NULL;
    if (equals(loader_of(path), "")) {
        cause = "is linked statically";
    } else if (gains_privileges(path)) {
        cause = "has file capabilities";
    }
    if (!cause) {
        return NO_OBJECTION;
    }
    return (struct verdict){UNSUPPORTED_RUNTIME,
                            format("%s %s, and so loads no library of ours", runtime->title, cause)};
}

static struct findings examine(struct agent agent, const char *container, const char *command) {
    struct findings findings = {.container = container, .image_libcs = image_libcs()};
    findings.libc = until(findings.image_libcs, " ");
    struct program program = {.path = "", .agent = agent.folder};

    const char *path = find_runtime(agent.runtime, command);
    if (path) {
        program.path = path;
        findings.libc = contains(loader_of(path), "musl") ? MUSL : GLIBC;
        findings.version = installed_version(agent.runtime, &program);
        findings.verdict = judge_loading(agent.runtime, path);
    }
    if (!findings.verdict.code) {
        findings.verdict = judge_program(agent.runtime, &program);
    }
    return findings;
}

static bool save_own_preload(const char *volume, const char *container) {
    const char *path = format(OWN_PRELOAD_FILE, volume, container);
    const char *own = variable("LD_PRELOAD");
    return is_empty(own) ? unlink(path) == 0 || errno == ENOENT : write_file(path, own);
}

void inspect(const char *volume, const char *command) {
    const char *container = container_name();
    if (!container) {
        (void)fputs("binnacle: " CONTAINER " is not the name of a container\n", stderr);
        return;
    }
    bool is_saved = save_own_preload(volume, container);
    struct list agents = split(variable(AGENTS), ",");
    for (size_t i = 0; i < agents.count && is_saved; i++) {
        struct agent agent = parse_agent(agents.items[i]);
        is_saved = !agent.runtime || save_findings(volume, agent.runtime->language, examine(agent, container, command));
    }
    if (!is_saved) {
        (void)fprintf(stderr, "binnacle: cannot write to %s: %s\n", volume, strerror(errno));
    }
}
