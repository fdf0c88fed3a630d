#include "helper/image.h"

#include <elf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/files.h"
#include "common/version.h"
#include "helper/tree.h"

const char *image_libcs(void) {
    bool has_glibc = is_readable("/lib64/ld-linux-x86-64.so.2") || is_readable("/lib/ld-linux-aarch64.so.1");
    bool has_musl = is_readable("/lib/ld-musl-x86_64.so.1") || is_readable("/lib/ld-musl-aarch64.so.1");
    if (has_glibc && has_musl) {
        return GLIBC " " MUSL;
    }
    return has_musl ? MUSL : GLIBC;
}

/// Returns the real path of an executable file, or null.
static const char *executable_at(const char *path) {
    char real[PATH_MAX];
    return access(path, X_OK) == 0 && realpath(path, real) ? format("%s", real) : NULL;
}

/// Returns the file that a command names, or null.
static const char *resolve(const char *command) {
    if (contains(command, "/")) {
        return executable_at(command);
    }
    struct list folders = split(variable("PATH"), ":");
    const char *found = NULL;
    for (size_t i = 0; i < folders.count && !found; i++) {
        found = executable_at(format("%s/%s", folders.items[i], command));
    }
    return found;
}

/// Returns the program that runs for a command. For a script such as gunicorn, that is its interpreter.
static const char *program_for(const char *command) {
    const char *path = resolve(command);
    const char *start = path ? read_bytes(path, 0, 256).data : NULL;
    if (!start || !starts_with(start, "#!")) {
        return path;
    }
    struct list words = split(until(start + 2, "\n"), " \t");
    if (words.count > 1 && equals(base_name(words.items[0]), "env")) {
        return resolve(words.items[1]);
    }
    return words.count > 0 ? resolve(words.items[0]) : NULL;
}

static const char *usual_program(const struct runtime *runtime) {
    if (runtime == &PYTHON) {
        return resolve("python3") ? resolve("python3") : resolve("python");
    }
    if (runtime == &JAVA && !resolve("java") && variable("JAVA_HOME")) {
        return resolve(format("%s/bin/java", variable("JAVA_HOME")));
    }
    return resolve(runtime == &NODEJS ? "node" : runtime->language);
}

const char *find_runtime(const struct runtime *runtime, const char *command) {
    const char *const candidates[] = {command ? program_for(command) : NULL, usual_program(runtime)};
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++) {
        // A version manager's script may stand in for the runtime, and tells nothing about it.
        const char *path = candidates[i];
        if (path && loader_of(path) && runtime->is_runtime(&(struct program){.path = path})) {
            return path;
        }
    }
    return NULL;
}

const char *loader_of(const char *path) {
    enum { MOST_SEGMENTS = 64 };
    struct bytes bytes = read_bytes(path, 0, sizeof(Elf64_Ehdr));
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes.data;
    if (bytes.size < sizeof *header || !starts_with(bytes.data, ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64) {
        return NULL;
    }
    struct bytes table = read_bytes(path, header->e_phoff, MOST_SEGMENTS * sizeof(Elf64_Phdr));
    const Elf64_Phdr *segments = (const Elf64_Phdr *)table.data;
    for (size_t i = 0; i < header->e_phnum && i < table.size / sizeof *segments; i++) {
        if (segments[i].p_type == PT_INTERP) {
            return read_bytes(path, segments[i].p_offset, PATH_MAX).data;
        }
    }
    return "";
}

bool gains_privileges(const char *path) {
    return geteuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0;
}

static const char *nodejs_version(const char *path) {
    const char *header = read_text(format("%s/include/node/node_version.h", folder_of(folder_of(path))));
    const char *major = version_at(after(header, "#define NODE_MAJOR_VERSION "));
    const char *minor = version_at(after(header, "#define NODE_MINOR_VERSION "));
    const char *patch = version_at(after(header, "#define NODE_PATCH_VERSION "));
    if (major && minor && patch) {
        return format("%s.%s.%s", major, minor, patch);
    }
    // Official builds hold the address of their own release.
    return version_at(search_file(path, 0, MIB(256), "nodejs.org/download/release/v"));
}

static const char *python_version(const char *path) {
    // A name such as python3 says too little.
    const char *version = version_at(after(base_name(path), "python"));
    return contains(version, ".") ? version : NULL;
}

/// Returns the newest runtime that a `dotnet` command has.
static const char *dotnet_version(const char *path) {
    struct list names = list_folder(format("%s/shared/Microsoft.NETCore.App", folder_of(path)));
    const char *newest = NULL;
    for (size_t i = 0; i < names.count; i++) {
        const char *version = version_at(names.items[i]);
        if (version && (!newest || compare_versions(version, newest) > 0)) {
            newest = version;
        }
    }
    return newest;
}

const char *installed_version(const struct runtime *runtime, const struct program *program) {
    const char *version = runtime->version ? runtime->version(program) : NULL;
    if (version) {
        return version;
    }
    if (runtime == &NODEJS) {
        return nodejs_version(program->path);
    }
    if (runtime == &PYTHON) {
        return python_version(program->path);
    }
    return runtime == &DOTNET ? dotnet_version(program->path) : NULL;
}
