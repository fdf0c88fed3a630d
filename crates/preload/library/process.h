// The process that the library is in.
#pragma once

#include "common/text.h"

/// Returns the process's arguments, its name first. The list is empty if they cannot all be read.
///
/// They come from /proc, since musl passes none to a library's constructor.
struct list process_arguments(void);
/// Returns the file of the running program. For a script, that is its interpreter.
const char *process_path(void);
/// Returns GLIBC or MUSL.
const char *process_libc(void);

/// Makes the working copy of the variables the process's own, unless it may be incomplete.
void commit_variables(void);
/// Does the same within the array that the process has, which a shell's main() is given. The copy must be no longer.
void commit_variables_in_place(void);
/// Starts the program again with the working copy of the variables, keeping its PID, name and arguments.
///
/// It returns only if that fails.
void start_again(void);
