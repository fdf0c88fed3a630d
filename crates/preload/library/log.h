// Writing verdicts to the container's log. The start-up files do the same in their own languages.
//
// A verdict is written once for each start of the container. An empty file in the volume, CONTAINER.LANGUAGE.CODE,
// tells by its time when it last was.
#pragma once

#include <stdbool.h>

#include "common/verdict.h"

/// Where verdicts go.
struct log {
    /// The library's folder.
    const char *volume;
    /// The container's name.
    const char *container;
    /// The language that they are about.
    const char *language;
};

/// Returns a path to the container's log, or null if that is this process's standard error or cannot be found.
///
/// A script or a supervisor may have sent standard error elsewhere, or may be parsing it.
const char *log_path(void);
/// Whether this process comes from an exec probe, a hook or `kubectl exec`, whose output is not the container's log.
///
/// Such a process gets neither an agent nor a verdict.
bool is_in_exec_session(const char *container);
/// Whether a verdict has been written since the container started.
bool was_said(struct log log, struct verdict verdict);
/// Writes a verdict, unless it has been written. It never waits.
void say(struct log log, struct verdict verdict);
