// Loads the Node.js agent, or stands down and says why. The library names this file in NODE_OPTIONS.
//
// Every Node.js from 8 on must be able to parse it, and nothing that it throws may reach the application.
"use strict";

const fs = require("fs");
const modules = require("module");
const path = require("path");

const ADDED_PREFIX = "BINNACLE_ADDED_";
// An application that has one of these packages traces itself.
const TRACERS = [
  "dd-trace",
  "newrelic",
  "elastic-apm-node",
  "@instana/collector",
  "@splunk/otel",
  "@opentelemetry/sdk-node",
  "@opentelemetry/sdk-trace-node",
  "@opentelemetry/auto-instrumentations-node",
];

const env = process.env;

/** Returns what `action` returns, or `fallback` if it throws. */
function attempt(action, fallback) {
  try {
    return action();
  } catch (_) {
    return fallback;
  }
}

/** Takes out what the library added to a variable. common/environment.h describes the record. */
function undo(name) {
  const record = env[ADDED_PREFIX + name];
  delete env[ADDED_PREFIX + name];
  if (record && env[name] !== undefined) {
    const added = record.slice(1);
    const at = env[name].lastIndexOf(added);
    env[name] = at < 0 ? env[name] : env[name].slice(0, at) + env[name].slice(at + added.length);
    if (env[name] === "" && record[0] === "u") delete env[name];
  }
}

/** Writes a verdict once for each start of the container, as library/log.h describes. */
function say(objection) {
  const container = env.BINNACLE_CONTAINER;
  const marker = path.join(__dirname, "..", `${container}.nodejs.${objection ? objection.code : "loaded"}`);
  const changedAt = (file, fallback) => attempt(() => fs.lstatSync(file).mtimeMs, fallback);
  if (changedAt(marker, -1) >= changedAt("/dev/fd", 0)) return;

  const outcome = objection ? `stood down (${objection.code}): ${objection.reason}` : "loaded";
  const log = attempt(() => fs.openSync(env.BINNACLE_LOG, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK), 2);
  fs.writeSync(log, `binnacle: nodejs in container ${container}: ${outcome}\n`);
  if (log !== 2) fs.closeSync(log);
  attempt(() => fs.unlinkSync(marker));
  fs.writeFileSync(marker, "", { flag: "wx" });
}

function compareVersions(version, other) {
  const [left, right] = [version, other].map((text) => text.split(".").map((part) => parseInt(part, 10)));
  return [0, 1, 2].map((part) => (left[part] || 0) - (right[part] || 0)).find((difference) => difference !== 0) || 0;
}

/** Does what unmet_floor() in common/version.h does. */
function unmetFloor(version, range) {
  const floors = [];
  for (const alternative of range.split("||")) {
    const [, operator, floor] = /^\s*(\^|>=)\s*(\d+(?:\.\d+)*)/.exec(alternative) || [];
    if (!floor) return undefined;
    if (compareVersions(version, floor) < 0) floors.push(floor);
    else if (operator === ">=" || parseInt(version, 10) === parseInt(floor, 10)) return undefined;
  }
  return floors.sort(compareVersions)[0];
}

/** Returns the nearest package.json in a folder or above it, or an empty one. */
function manifestOf(folder) {
  const manifest = attempt(() => JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8")));
  return manifest || (folder === path.dirname(folder) ? {} : manifestOf(path.dirname(folder)));
}

/** Returns the package by which the application traces itself, if there is one. */
function findOtherAgent(script) {
  // The application's own --require options have run by now.
  const loaded = Object.keys(require.cache);
  const running = TRACERS.find((name) => loaded.some((file) => file.includes(`/node_modules/${name}/`)));
  if (running || !script) return running;
  // Its code has not, so a dependency is the only sign. A launcher such as `next` lies in the application's node_modules.
  const dependencies = manifestOf(path.dirname(script).split("/node_modules/")[0] || "/").dependencies || {};
  const listed = TRACERS.find((name) => dependencies[name]);
  return listed && `${listed} among its dependencies`;
}

function isEsModule(script) {
  if (!script) return /\bimport\b/.test(process.execArgv.join(" "));
  if (/\.[cm][jt]s$/.test(script)) return /\.m.s$/.test(script);
  const { type } = manifestOf(path.dirname(script));
  if (type) return type === "module";
  // Newer releases go by the syntax.
  return /^(import\s*[\w{*"']|export\s)/m.test(fs.readFileSync(script, "utf8"));
}

/**
 * Prepares the hook without which `import` bypasses the agent. Returns a function to call once the agent is loaded.
 *
 * The hook rewrites the modules that it covers, which some do not survive. So it covers only those that the agent asks
 * for while it loads.
 */
function prepareImportHook(agent) {
  const hook = require.resolve("@opentelemetry/instrumentation/hook.mjs", { paths: [agent] });
  const interceptor = require(require.resolve("import-in-the-middle", { paths: [path.dirname(hook)] }));
  const port = interceptor.createAddHookMessageChannel().addHookMessagePort;
  return () => {
    const receive = () => require("worker_threads").receiveMessageOnPort(port);
    const names = [];
    for (let received = receive(); received; received = receive()) names.push(...received.message);
    port.close();
    const builtins = names.filter((name) => modules.builtinModules.includes(name));
    const include = names.concat(builtins.map((name) => `node:${name}`));
    modules.register(require("url").pathToFileURL(hook), { data: { include } });
  };
}

/**
 * Makes SIGTERM do what it would without the agent, once the agent's listeners have had time to send their spans.
 *
 * A process that has any listener is not ended by the signal, and the agent's listeners do not end it either.
 */
function keepSigtermFatal(agentListeners) {
  const FLUSH_MS = 2000;
  if (agentListeners.length === 0) return;
  agentListeners.forEach((listener) => process.removeListener("SIGTERM", listener));
  // A listener that the application put before ours, for one signal only, has been removed by the time that ours runs.
  let wasJustHandled = false;
  process.on("removeListener", (event, listener) => {
    if (event !== "SIGTERM" || listener === onSigterm || listener.listener === onSigterm) return;
    wasJustHandled = true;
    process.nextTick(() => (wasJustHandled = false));
  });
  function onSigterm() {
    const flushed = Promise.all(agentListeners.map((listener) => attempt(() => listener("SIGTERM")))).catch(() => {});
    const overdue = () => new Promise((resolve) => setTimeout(resolve, FLUSH_MS));
    const end = () => process.kill(process.pid, "SIGTERM");
    if (!wasJustHandled && process.listenerCount("SIGTERM") === 0) Promise.race([flushed, overdue()]).then(end);
  }
  // It is gone before the other listeners run, since some of them end the process only if they are the last.
  process.prependOnceListener("SIGTERM", onSigterm);
}

function loadAgent(agent, needsImportHook) {
  // The hook costs a thread, so CommonJS applications go without. An agent that has none is loaded all the same.
  const registerHook = needsImportHook && modules.register && attempt(() => prepareImportHook(agent));
  const ownListeners = process.listeners("SIGTERM");
  require(path.join(agent, "autoinstrumentation.js"));
  keepSigtermFatal(process.listeners("SIGTERM").filter((listener) => !ownListeners.includes(listener)));
  if (registerHook) {
    registerHook();
  } else {
    // The agent patches a module when it is first required. This way, even a later `import` gets the patched one.
    require("http");
    require("https");
    if (modules.syncBuiltinESMExports) modules.syncBuiltinESMExports();
  }
}

/** Loads the agent in the main thread, or returns why it stands down. */
function decide(agent) {
  const version = process.versions.node;
  const floor = unmetFloor(version, fs.readFileSync(path.join(agent, ".binnacle-needs"), "utf8"));
  if (floor) {
    return { code: "RuntimeTooOld", reason: `Node.js ${version} is older than ${floor}, which the agent needs` };
  }
  // With -e or a script on standard input, there is no file.
  const script = attempt(() => require.resolve(path.resolve(process.argv[1])));
  const other = env.BINNACLE_ALLOW_OTHER_AGENT !== "true" && findOtherAgent(script);
  if (other) return { code: "OtherAgent", reason: `the application already has ${other}` };
  loadAgent(agent, isEsModule(script));
  return undefined;
}

function startMainThread(agent) {
  let objection;
  try {
    objection = decide(agent);
  } catch (error) {
    // An error's message may quote a setting, so only its kind is told.
    const kind = attempt(() => /^\w{1,40}$/.exec(error.code || error.name)[0], "an error");
    objection = { code: "AgentError", reason: `the agent failed to load, with ${kind}` };
  }
  attempt(() => say(objection));
  // The library gives each child process its own additions, so the application gets its options back in any case.
  const records = Object.keys(env).filter((name) => name.startsWith(ADDED_PREFIX));
  (objection ? records.map((name) => name.slice(ADDED_PREFIX.length)) : ["NODE_OPTIONS"]).forEach(undo);
}

function start() {
  // After a stand-down in the main thread, workers do not inherit this.
  const agent = env.BINNACLE_NODEJS_AGENT;
  if (!agent) return;
  const threads = attempt(() => require("worker_threads"), { isMainThread: true });
  if (threads.isMainThread) {
    startMainThread(agent);
    return;
  }
  // The thread that runs import hooks has no port. A worker with a small heap would be ended for the agent's share.
  const SMALLEST_HEAP_MIB = 128;
  const isSmall = threads.resourceLimits.maxOldGenerationSizeMb < SMALLEST_HEAP_MIB;
  if (threads.parentPort && !isSmall) loadAgent(agent, false);
}

attempt(start);
