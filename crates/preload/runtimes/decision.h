// The rules by which an agent stands down.
#pragma once

#include "runtimes/runtime.h"

/// An agent that the container is to get.
struct agent {
    /// Its runtime, or null for a language that we do not know.
    const struct runtime *runtime;
    /// The folder of its files.
    const char *folder;
};

/// Returns the runtime of a language, or null.
const struct runtime *runtime_of(const char *language);
/// Reads one `language=folder` item of BINNACLE_AGENTS.
struct agent parse_agent(const char *item);
/// Returns the container's name, or null if it is missing or could not be a part of a file's name.
const char *container_name(void);

/// Judges the container's limit and variables, and the program. It needs none of the agent's files.
struct verdict judge_program(const struct runtime *runtime, const struct program *program);
/// Judges the agent's files in `folder`, for a runtime with this C library and version. The version may be null.
struct verdict judge_agent(const struct runtime *runtime, const char *folder, const char *libc, const char *version);
