// Leaves the serving to a child process, as a process manager does.
require("child_process").spawn("node", ["/app/module.mjs"], { stdio: "inherit" }).on("exit", process.exit);
