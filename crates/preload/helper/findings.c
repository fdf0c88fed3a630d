#include "helper/findings.h"

#include "common/files.h"
#include "common/version.h"
#include "helper/tree.h"
#include "runtimes/runtime.h"

static const char *or_empty(const char *text) {
    return text ? text : "";
}

bool save_findings(const char *volume, const char *language, struct findings findings) {
    const char *text =
        format("\nimage_libcs=%s\nlibc=%s\nversion=%s\ncode=%s\nreason=%s\n", findings.image_libcs, findings.libc,
               or_empty(findings.version), or_empty(findings.verdict.code), or_empty(findings.verdict.reason));
    return write_file(format("%s/%s.%s.findings", volume, findings.container, language), text);
}

struct list findings_files(const char *volume, const char *language) {
    struct list files = {0};
    struct list names = list_folder(volume);
    for (size_t i = 0; i < names.count; i++) {
        if (ends_with(names.items[i], format(".%s.findings", language))) {
            push(&files, format("%s/%s", volume, names.items[i]));
        }
    }
    return files;
}

static const char *field(const char *text, const char *name) {
    return or_empty(until(after(text, format("\n%s=", name)), "\n"));
}

struct findings read_findings(const char *path) {
    const char *text = read_text(path);
    const char *code = field(text, "code");
    return (struct findings){
        .container = until(base_name(path), "."),
        .image_libcs = field(text, "image_libcs"),
        .libc = equals(field(text, "libc"), MUSL) ? MUSL : GLIBC,
        .version = version_at(field(text, "version")),
        .verdict = {is_empty(code) ? NULL : code, field(text, "reason")},
    };
}
