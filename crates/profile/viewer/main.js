// Joins the parts of the page: each control changes what is analysed, and the parts then show that.

import { Analysis } from "./analysis.js";
import { element, inWords } from "./display.js";
import { Flame } from "./flame.js";
import { Stacks } from "./stacks.js";
import { Tables } from "./tables.js";
import { Timeline } from "./timeline.js";
/** @import { Bar } from "./analysis.js" */
/** @import { Data, Filter } from "./stacks.js" */

/** In the order of `State` in Rust. */
const STATES = ["running", "blocked", "waiting for a CPU"];

/** @type {Data} */
const data = JSON.parse(element("data", HTMLScriptElement).text);
const [search, unfold, byBase] = ["search", "unfold", "by-base"].map((id) => element(id, HTMLInputElement));
const [pod, thread, state] = ["pod", "thread", "state"].map((id) => element(id, HTMLSelectElement));

const stacks = new Stacks(data);
const timeline = new Timeline(data, refresh);
let paths = stacks.paths(false);
let analysis = new Analysis(data, paths, new Float64Array(), stacks.isBase);
const tables = new Tables(data, analysis);
const flame = new Flame(data, analysis, { pointed: describe, chosen: (bar) => bar.fn >= 0 && tables.choose(bar.fn) });

/** Analyses the stacks that pass the filters, and shows them. */
function refresh() {
  /** @type {Filter} */
  const filter = {
    pod: Number(pod.value),
    thread: Number(thread.value),
    state: Number(state.value),
    buckets: timeline.selected(),
  };
  analysis = new Analysis(data, paths, stacks.weights(filter), stacks.isBase);
  timeline.counts = stacks.countsOverTime(filter);
  timeline.draw();
  markMatches();
  tables.show(analysis);
  flame.side = Number(byBase.checked);
  flame.show(analysis);
}

/** Finds the functions whose name or file has the text of the search. */
function markMatches() {
  const text = search.value.toLowerCase();
  const has = (/** @type {string} */ name) => name.toLowerCase().includes(text);
  const isMatch = text ? Uint8Array.from(data.functions, ([name, file]) => Number(has(name) || has(file))) : null;
  flame.isMatch = tables.isMatch = isMatch;
  element("matched", HTMLOutputElement).value = isMatch
    ? `Matched: ${inWords(analysis.amountWith(isMatch), analysis, data)}`
    : "";
}

/** @param {Bar} bar */
function describe(bar) {
  const [name, file] = data.functions[bar.fn] ?? ["all", ""];
  element("status", HTMLOutputElement).value =
    `${name}: ${inWords(bar.amount, analysis, data)}${file && ` in ${file}`}`;
}

function reset() {
  search.value = "";
  pod.value = thread.value = state.value = "-1";
  timeline.selection = null;
  flame.zoomed = analysis.root;
  refresh();
  flame.canvas.focus();
}

/** @param {boolean} [dark] Without it, the theme changes to the other. */
function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  timeline.draw();
  flame.draw();
}

/**
 * Offers a choice among some names, unless there is only one.
 * @param {HTMLSelectElement} select
 * @param {string[]} names An empty one is not offered.
 */
function offer(select, names) {
  const options = names.map((name, index) => new Option(name, String(index))).filter((option) => option.text);
  for (const option of options.sort((a, b) => a.text.localeCompare(b.text))) select.add(option);
  select.hidden = names.length < 2 || options.length === 0;
  select.addEventListener("change", refresh);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target === search || event.target instanceof HTMLSelectElement;
  if (event.ctrlKey || event.metaKey || event.altKey || (isTyping && event.key !== "Escape")) return;
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    Escape: reset,
    "/": () => search.focus(),
    f: () => unfold.click(),
    b: () => byBase.click(),
    d: () => setTheme(),
  };
  const action = actions[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function start() {
  const isDifference = data.baseSummary !== null;
  document.title = element("title", HTMLElement).textContent = data.title;
  const base = isDifference
    ? `\nBase: ${data.baseSummary}\nRed has a larger share than in the base, and blue a smaller one.`
    : "";
  element("summary", HTMLElement).textContent = data.summary + base;
  byBase.disabled = element("for-base", HTMLElement).hidden = !isDifference;
  offer(pod, data.pods);
  offer(thread, data.threads);
  offer(state, { cpu: [], "off-cpu": ["", ...STATES.slice(1)], wall: STATES }[data.event]);

  search.addEventListener("input", () => {
    markMatches();
    tables.drawFunctions();
    flame.draw();
  });
  unfold.addEventListener("change", () => {
    paths = stacks.paths(unfold.checked);
    refresh();
  });
  byBase.addEventListener("change", refresh);
  element("reset", HTMLButtonElement).addEventListener("click", reset);
  element("theme", HTMLButtonElement).addEventListener("click", () => setTheme());
  window.addEventListener("keydown", onKey);
  window.addEventListener("resize", () => {
    timeline.draw();
    flame.resize();
  });

  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.addEventListener("change", () => setTheme(preference.matches));
  document.documentElement.classList.toggle("dark", preference.matches);
  reset();
}

start();
