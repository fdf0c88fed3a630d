// The `copy` command. It runs in the agent's image, which is laid out as the OpenTelemetry Operator's are.

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/names.h"
#include "common/version.h"
#include "helper/commands.h"
#include "helper/findings.h"
#include "helper/tree.h"
#include "runtimes/decision.h"

/// Whether any container may need the build for a C library. With no findings, any may.
static bool is_needed(const char *libc, struct list files) {
    bool is_found = files.count == 0;
    for (size_t i = 0; i < files.count; i++) {
        struct findings findings = read_findings(files.items[i]);
        is_found |= equals(findings.libc, libc) || contains(findings.image_libcs, libc);
    }
    return is_found;
}

/// Copies a path of the image to a path in the volume. What the image lacks is for `judge_agent` to tell.
static bool copy_if_present(struct copy_job *job, const char *source, const char *destination) {
    source = format("%s/%s", job->image, source);
    return access(source, F_OK) != 0 || copy_tree(source, format("%s/%s", job->folder, destination), &job->limit);
}

static bool copy_files(struct copy_job job, struct list findings) {
    if (job.runtime == &JAVA) {
        return copy_if_present(&job, JAVA.entry, JAVA.entry);
    }
    if (!job.runtime->has_build_for_each_libc) {
        return copy_if_present(&job, "autoinstrumentation", ".");
    }
    return (!is_needed(GLIBC, findings) || copy_if_present(&job, "autoinstrumentation", GLIBC)) &&
           (!is_needed(MUSL, findings) || copy_if_present(&job, "autoinstrumentation-musl", MUSL));
}

/// Returns the newer of `floor` and the oldest Python that all the packages in a folder support.
static const char *python_floor(const char *folder, const char *floor) {
    struct list names = list_folder(folder);
    for (size_t i = 0; i < names.count; i++) {
        const char *metadata = format("%s/%s/METADATA", folder, names.items[i]);
        const char *range = until(search_file(metadata, 0, KIB(64), "\nRequires-Python:"), "\n");
        const char *lowest = after(range, ">=");
        lowest = lowest ? version_at(lowest + strspn(lowest, " ")) : NULL;
        floor = lowest && compare_versions(lowest, floor) > 0 ? lowest : floor;
    }
    return floor;
}

/// Returns the range of runtime versions that the copied agent needs. It is empty if the agent does not say.
static const char *needs_of(struct copy_job job) {
    if (job.runtime == &PYTHON) {
        // Our start-up file needs this much itself.
        const char *floor = python_floor(format("%s/" GLIBC, job.folder), "3.7");
        return format(">=%s", python_floor(format("%s/" MUSL, job.folder), floor));
    }
    if (job.runtime == &NODEJS) {
        const char *package =
            format("%s/node_modules/@opentelemetry/auto-instrumentations-node/package.json", job.folder);
        const char *engines = until(search_file(package, 0, MIB(1), "\"engines\""), "}");
        const char *range = until(after(after(engines, "\"node\""), "\""), "\"");
        return range ? range : "";
    }
    // The agents for Java and .NET do not say, and happen to need the same number.
    return ">=8";
}

static void write_forecasts(struct copy_job job, struct list files) {
    enum { LONGEST_MESSAGE = 4096 };
    const char *message = "";
    for (size_t i = 0; i < files.count; i++) {
        struct findings findings = read_findings(files.items[i]);
        struct verdict verdict = findings.verdict;
        if (!verdict.code) {
            verdict = judge_agent(job.runtime, job.folder, findings.libc, findings.version);
        }
        // Kubernetes would cut a longer message in the middle of a line.
        const char *line = verdict_line(job.runtime->language, findings.container, verdict);
        if (verdict.code && strlen(message) + strlen(line) <= LONGEST_MESSAGE) {
            message = format("%s%s", message, line);
        }
    }
    (void)fputs(message, stderr);
    // The file is a mount, so it cannot be replaced.
    FILE *file = fopen(job.message, "w");
    if (file) {
        (void)fputs(message, file);
        (void)fclose(file);
    }
}

void copy(const char *volume, struct copy_job job) {
    struct list findings = findings_files(volume, job.runtime->language);
    const char *needs_file = format(NEEDS_FILE, job.folder);
    unlink(needs_file);
    if (!copy_files(job, findings) || !write_file(needs_file, needs_of(job))) {
        (void)fprintf(stderr, "binnacle: cannot copy the agent to %s: %s\n", job.folder, strerror(errno));
        // A part of an agent is of no use, and its space may be what gets the pod evicted.
        empty_folder(job.folder);
    }
    write_forecasts(job, findings);
}
