// The settings that the injector offers as BINNACLE_DEFAULT_<NAME>.
#pragma once

#include "runtimes/runtime.h"

/// Sets each offered variable, unless the application has its own or one that it would work against.
void apply_defaults(const struct runtime *runtime);
