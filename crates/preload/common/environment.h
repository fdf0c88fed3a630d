// A working copy of the process's variables, which remembers what we add so that it can be taken out again.
//
// Changes reach the process only when the library commits them all. getenv() and setenv() are not used, since bash
// replaces them with functions that do not work before its main().
//
// Beside each variable NAME that gets an addition, BINNACLE_ADDED_NAME holds `u` if NAME was unset or else `s`, and
// then the very text that was added. Child processes inherit both.
#pragma once

#include "common/text.h"

/// Returns the working copy, as `NAME=value` entries.
struct list variables(void);
/// Returns a variable's value, or null.
const char *variable(const char *name);
/// Sets a variable, or with null removes it, and keeps no record of that.
void replace_variable(const char *name, const char *value);

/// Gives a variable this value if it is unset or empty.
void set_default(const char *name, const char *value);
/// Appends an item to a variable that holds a list, unless the item is there.
void append_item(const char *name, const char *item);
/// Puts an item first in a variable that holds a list.
void prepend_item(const char *name, const char *item);
/// Takes out all recorded additions, a parent's too, and keeps what the application has changed since.
void undo_additions(void);
