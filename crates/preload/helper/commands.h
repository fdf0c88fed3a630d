// The commands of the helper program, in the order in which a pod's init containers run them.
#pragma once

#include <stdbool.h>

#include "runtimes/runtime.h"

/// What `copy` is to do.
struct copy_job {
    const struct runtime *runtime;
    /// The agent's volume.
    const char *folder;
    /// The root of the agent's image.
    const char *image;
    /// The file that the forecasts go to.
    const char *message;
    /// The most bytes that the agent's volume may hold.
    unsigned long long limit;
};

/// Saves what the application's image and variables show. `command` is the container's program, or null.
void inspect(const char *volume, const char *command);
/// Copies the agent, and writes a forecast for each container in which it is going to stand down.
void copy(const char *volume, struct copy_job job);
