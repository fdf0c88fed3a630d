// Reading an application's image, without running anything of it.
#pragma once

#include "runtimes/runtime.h"

/// Returns the C libraries whose loaders the image has, with spaces between. An image with neither counts as glibc's.
const char *image_libcs(void);
/// Returns the file of the runtime that the container will likely run, or null. `command` may be null.
const char *find_runtime(const struct runtime *runtime, const char *command);
/// Returns the loader that an ELF program names, an empty text if it is static, or null for any other file.
const char *loader_of(const char *path);
/// Whether the loader will ignore LD_PRELOAD for a program, because it gains privileges when it starts.
bool gains_privileges(const char *path);
/// Returns the version of a runtime that is not running, or null.
const char *installed_version(const struct runtime *runtime, const struct program *program);
