// Whether an agent is loaded, and if not, why.
#pragma once

// Why an agent stands down. crates/api/src/verdict.rs reads these codes.
#define RUNTIME_TOO_OLD "RuntimeTooOld"
#define OTHER_AGENT "OtherAgent"
#define MEMORY_TOO_LOW "MemoryTooLow"
#define UNSUPPORTED_RUNTIME "UnsupportedRuntime"
#define AGENT_ERROR "AgentError"

/// A decision about one agent.
struct verdict {
    /// Why it stands down, or null if nothing keeps it from loading.
    const char *code;
    /// The same for a person. It never has the value of a variable or an argument in it.
    const char *reason;
};

/// The verdict that nothing is in the way.
#define NO_OBJECTION ((struct verdict){0})

/// Returns the line that `binnacle status` looks for. It is valid until the next call.
const char *verdict_line(const char *language, const char *container, struct verdict verdict);
