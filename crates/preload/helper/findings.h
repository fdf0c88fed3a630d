// What an inspector leaves in the volume for an agent's copier, in the file CONTAINER.LANGUAGE.findings.
#pragma once

#include "common/text.h"
#include "common/verdict.h"

/// What the inspector found about one language in one container.
struct findings {
    const char *container;
    /// The C libraries that the image has, with spaces between.
    const char *image_libcs;
    /// The C library of the runtime, or if none was found the image's first.
    const char *libc;
    /// The runtime's version, or null.
    const char *version;
    /// The verdict as far as it can be told without the agent.
    struct verdict verdict;
};

/// Saves findings, and returns whether that worked.
bool save_findings(const char *volume, const char *language, struct findings findings);
/// Returns the files of all findings about a language.
struct list findings_files(const char *volume, const char *language);
/// Reads one of those files.
struct findings read_findings(const char *path);
