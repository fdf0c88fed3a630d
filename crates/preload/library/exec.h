// Keeping the library in the programs that a start script runs, whatever the script does to LD_PRELOAD.
//
// For that the library exports execve(), which shells call, and execvp(), which `env` calls. It exports nothing else.
#pragma once

#include <stdbool.h>

/// From here on, adds `library` to an LD_PRELOAD that lacks it. With `even_if_unset`, it also creates the variable.
void follow_programs(const char *library, bool even_if_unset);
