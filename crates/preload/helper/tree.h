// Writing files and folders. Each function that returns false leaves the cause in errno.
#pragma once

#include <stdbool.h>

#include "common/text.h"

/// Returns the names in a folder in order, or none if it cannot be read.
struct list list_folder(const char *path);
/// Writes a new file in place of any old one. It leaves no partial file.
bool write_file(const char *path, const char *text);
/// Copies a file, or all that a folder holds, so that every user can read it.
///
/// It takes the space that it uses from `*room`, and fails with ENOSPC when that is too little.
bool copy_tree(const char *source, const char *destination, unsigned long long *room);
/// Removes all that a folder holds, as far as it can.
void empty_folder(const char *path);
