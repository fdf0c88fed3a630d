// What the parts of the page share: finding elements, sizing canvases, and putting amounts into words.

/** @import { Data } from "./stacks.js" */
/** @import { Amount, Analysis } from "./analysis.js" */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${id}`);
  return found;
}

export function isDark() {
  return document.documentElement.classList.contains("dark");
}

/**
 * A colour of the style sheet.
 * @param {string} name
 */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Empties a canvas, and makes it sharp at its present size.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser has no canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** @param {number} share */
export function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/**
 * An amount as its time and its share. In a difference, it is the share and the points by which that has changed.
 * @param {Amount} amount
 * @param {Analysis} analysis
 * @param {Data} data
 */
export function inWords(amount, analysis, data) {
  const [now, base] = analysis.shares(amount);
  if (data.baseSummary !== null) return `${percent(now)} (${now < base ? "" : "+"}${(100 * (now - base)).toFixed(1)})`;
  const seconds = amount[0] * data.unitSeconds;
  return `${seconds.toFixed(seconds < 100 ? 2 : 0)} s (${percent(now)})`;
}
