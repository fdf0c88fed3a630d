//! The preload library, which decides inside a container whether to load an agent. `docs/preload.md` describes it.
//!
//! It is written in C and built by `build.sh`, since it must load under any C library. Cargo only runs its tests.
//!
//! | Folder | Holds |
//! |---|---|
//! | `library` | The library. Start at `main.c` |
//! | `helper` | The static program that the pod's init containers run |
//! | `runtimes` | The rules for each language, which both of those use |
//! | `common` | Strings, files and variables |
//! | `startup` | The files that Python and Node.js run first |
