// The names that binnacle's injector, the helper program, the library and the start-up files share.
#pragma once

// Variables that the injector sets. crates/api/src/preload.rs says what they hold.
#define CONTAINER "BINNACLE_CONTAINER"
#define AGENTS "BINNACLE_AGENTS"
#define MEMORY_LIMIT "BINNACLE_MEMORY_LIMIT"
#define ALLOW_OTHER_AGENT "BINNACLE_ALLOW_OTHER_AGENT"
#define DEFAULT_PREFIX "BINNACLE_DEFAULT_"

/// Followed by a variable's name: the record of what the library added to it. See environment.h.
#define ADDED_PREFIX "BINNACLE_ADDED_"
/// The variable that tells a start-up file where the container's log is, if that is not its standard error.
#define LOG "BINNACLE_LOG"

/// The library's file.
#define LIBRARY_NAME "libbinnacle.so"
/// The file, in the volume, with a container's own LD_PRELOAD. It takes the volume's folder and the container's name.
#define OWN_PRELOAD_FILE "%s/%s.ld-preload"
/// The file, in an agent's folder, with the range of runtime versions that it needs. It shows that the copy is whole.
#define NEEDS_FILE "%s/.binnacle-needs"
