// What we know about each language's runtime. The library and the helper program both decide by it.
#pragma once

#include "common/text.h"
#include "common/verdict.h"

/// The names of the C libraries, which are also the folders of the agents that have a build for each.
#define GLIBC "glibc"
#define MUSL "musl"

/// A program that is starting, or that the inspector expects to start.
struct program {
    /// Its file, with links resolved.
    const char *path;
    /// Its arguments, without its own name. The inspector knows none.
    struct list arguments;
    /// GLIBC or MUSL.
    const char *libc;
    /// The folder of the agent for its language.
    const char *agent;
};

/// A language's runtime. A function that a language has no use for is null.
struct runtime {
    /// The language's name in annotations and verdicts.
    const char *language;
    /// The runtime's name for a person.
    const char *title;
    /// The smallest memory limit, in MiB, that holds the agent beside a small application.
    unsigned memory_floor;
    /// The file of the agent without which it cannot start.
    const char *entry;
    /// Whether the agent has a folder for each C library.
    bool has_build_for_each_libc;
    /// Whether a start-up file takes the last decisions, and so says that the agent is loaded.
    bool has_startup_file;

    /// Whether a program is this runtime, or is going to load it.
    bool (*is_runtime)(const struct program *program);
    /// Whether a program only does a chore, such as printing its version. It gets neither an agent nor a verdict.
    bool (*is_tool)(const struct program *program);
    /// Returns the runtime's version, or null if that is not known.
    const char *(*version)(const struct program *program);
    /// Returns the name of an agent that the program has already, or null.
    const char *(*other_agent)(const struct program *program);
    /// Returns why the program cannot load any agent, or null.
    const char *(*obstacle)(const struct program *program);
    /// Returns why the program's own options leave the agent too little memory, or null.
    const char *(*tight_memory)(const struct program *program);
    /// Whether the agent's entry file is one that the runtime will accept.
    bool (*is_intact)(const char *entry);
    /// Adds the variables that load the agent. `volume` is the library's folder.
    void (*load)(const struct program *program, const char *volume);
};

extern const struct runtime JAVA, NODEJS, PYTHON, DOTNET;
