// Makes pages with the real agent, whose path is in $AGENT, and opens them in the Chromium that is on PATH.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { chromium } from "playwright-core";

export const folder = mkdtempSync(join(tmpdir(), "binnacle-viewer-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

export function agent(...args) {
  execFileSync(process.env.AGENT, args, { cwd: folder, stdio: "pipe" });
}

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}

/**
 * Writes a history of the first twenty seconds of 1970, and gives its folder.
 *
 * A stack has `frames`, `pod`, `thread`, `state`, `seconds` and `micros`. A frame is `function:file:line` in Python, or the
 * name of one of the interpreter's own functions.
 */
export function history(stacks) {
  const locations = new Map();
  const indexOf = (frame) => locations.get(frame) ?? locations.set(frame, locations.size).get(frame);
  const samples = {
    processes: stacks.map((stack) => stack.pod ?? 0),
    threads: stacks.map((stack) => stack.thread ?? "main"),
    labels: stacks.map(() => ({})),
    states: stacks.map((stack) => stack.state ?? "running"),
    sharedFrames: stacks.map(() => 0),
    frames: stacks.map((stack) => stack.frames.map(indexOf)),
    seconds: stacks.map(({ seconds }) => seconds.map((second, index) => second - (seconds[index - 1] ?? 0))),
    values: stacks.map((stack) => stack.seconds.map(() => stack.micros)),
  };
  const location = (frame) => {
    const [name, file = "", line = 0] = frame.split(":");
    return {
      kind: file ? "cpython" : "native",
      file: file ? null : 0,
      address: 0,
      lines: [{ function: name, file, line: Number(line) }],
    };
  };
  const process = (pod) => ({
    "process.executable.name": "python",
    "k8s.namespace.name": "shop",
    "service.name": "cart",
    "k8s.pod.name": `cart-${pod}`,
  });
  const profile = {
    durationNanos: 20e9,
    periodNanos: 1e7,
    event: "wall",
    processes: [0, 1, 2].map(process),
    files: [{ path: "/usr/lib/libpython3.13.so" }],
    locations: [...locations.keys()].map(location),
  };
  const spans = [{ startMillis: 0, endMillis: 20_000, hasBlockedTime: true }];
  const kept = mkdtempSync(join(folder, "history-"));
  writeFileSync(
    join(kept, "0-0.0-20000.v1.json.gz"),
    gzipSync(JSON.stringify({ version: 1, history: { profile, spans }, samples })),
  );
  return kept;
}

/** The flags for some of those seconds. */
export function between(first, last, prefix = "--") {
  return [
    `${prefix}since=${new Date(first * 1000).toISOString()}`,
    `${prefix}until=${new Date(last * 1000).toISOString()}`,
  ];
}
