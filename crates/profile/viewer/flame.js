// The flame graph, with callers above their callees. It draws only the rows in sight, and only bars that can be seen.

import { element, freshContext, isDark, themeColour } from "./display.js";
/** @import { Data } from "./stacks.js" */
/** @import { Analysis, Bar } from "./analysis.js" */

const ROW_HEIGHT = 20;
const MIN_BAR_WIDTH = 0.75;
const MIN_LABEL_WIDTH = 28;
/** The graph opens at the last bar that still has this share of the time, since all above it are the same. */
const TRUNK_SHARE = 0.85;
/** @type {Record<string, [hue: number, saturation: number]>} */
const COLOURS = { native: [22, 85], kernel: [46, 80], go: [180, 50], marker: [350, 80], group: [215, 14] };
for (const kind of ["cpython", "ruby", "php", "perl"]) COLOURS[kind] = [205, 75];
for (const kind of ["jvm", "v8js", "dotnet", "jit"]) COLOURS[kind] = [115, 42];

export class Flame {
  /**
   * @param {Data} data
   * @param {Analysis} analysis
   * @param {{pointed: (bar: Bar) => void, chosen: (bar: Bar) => void}} listeners
   */
  constructor(data, analysis, listeners) {
    this.data = data;
    this.analysis = analysis;
    this.listeners = listeners;
    this.scroller = element("graph", HTMLElement);
    this.canvas = element("flame", HTMLCanvasElement);
    /** The bar that has the whole width, and the one that the keys move from. */
    this.zoomed = this.focused = analysis.root;
    /** Which half of an amount gives a bar's width. */
    this.side = 0;
    /** @type {Uint8Array | null} For each function, whether the search finds it. */
    this.isMatch = null;
    /** @type {{bar: Bar, x: number, width: number}[]} */
    this.drawn = [];

    this.scroller.addEventListener("scroll", () => this.draw());
    this.canvas.addEventListener("mousemove", (event) => listeners.pointed(this.barAt(event) ?? this.focused));
    this.canvas.addEventListener("mouseleave", () => listeners.pointed(this.focused));
    this.canvas.addEventListener("click", (event) => this.choose(this.barAt(event)));
    this.canvas.addEventListener("keydown", (event) => this.onKey(event));
  }

  /**
   * Shows other stacks, and stays as close to the zoomed bar as they allow.
   * @param {Analysis} analysis
   */
  show(analysis) {
    const path = [];
    for (let bar = this.zoomed; bar.parent; bar = bar.parent) path.unshift(bar.fn);
    this.analysis = analysis;
    let zoomed = analysis.root;
    for (const fn of path) zoomed = this.callees(zoomed).find((child) => child.fn === fn) ?? zoomed;
    this.zoom(zoomed);
    this.scrollToHotCode();
  }

  /** @param {Bar} bar */
  callees(bar) {
    return this.analysis.childrenOf(bar).filter((child) => child.amount[this.side] > 0);
  }

  /** @param {Bar} bar */
  zoom(bar) {
    this.zoomed = this.focused = bar;
    this.resize();
    this.listeners.pointed(bar);
  }

  /** @param {Bar | undefined} bar */
  choose(bar) {
    if (!bar) return;
    this.zoom(bar);
    this.listeners.chosen(bar);
  }

  resize() {
    const height = this.analysis.rowsThrough(this.zoomed) * ROW_HEIGHT;
    element("graph-height", HTMLElement).style.height = `${Math.max(height, this.scroller.clientHeight)}px`;
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    this.draw();
  }

  scrollToHotCode() {
    const isTrunk = (/** @type {Bar} */ bar) => bar.amount[this.side] >= TRUNK_SHARE * this.zoomed.amount[this.side];
    for (let next = this.callees(this.focused).find(isTrunk); next; next = this.callees(next).find(isTrunk)) {
      this.focused = next;
    }
    this.scroller.scrollTop = (this.focused.depth - 2) * ROW_HEIGHT;
    this.listeners.pointed(this.focused);
    this.draw();
  }

  /** @param {MouseEvent} event */
  barAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
    return this.drawn.find(({ bar, x, width }) => bar.depth === depth && x <= offsetX && offsetX < x + width)?.bar;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { focused } = this;
    const siblings = focused.parent ? this.callees(focused.parent) : [];
    /** @type {Record<string, Bar | null | undefined>} */
    const moves = {
      ArrowUp: focused.parent,
      ArrowDown: this.callees(focused)[0],
      ArrowLeft: siblings[siblings.indexOf(focused) - 1],
      ArrowRight: siblings[siblings.indexOf(focused) + 1],
    };
    if (event.key === "Enter") this.choose(focused);
    if (!(event.key in moves)) return;
    event.preventDefault();
    this.focus(moves[event.key] ?? focused);
  }

  /** @param {Bar} bar */
  focus(bar) {
    // A bar beside the zoomed one is out of sight, so the zoom follows.
    if (bar.depth <= this.zoomed.depth) this.zoom(bar);
    this.focused = bar;
    const [top, { scrollTop, clientHeight }] = [bar.depth * ROW_HEIGHT, this.scroller];
    this.scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
    this.listeners.pointed(bar);
    this.draw();
  }

  /** Places the bars down to the last row in sight. */
  layOut() {
    const fullWidth = this.canvas.clientWidth;
    const lastRow = (this.scroller.scrollTop + this.scroller.clientHeight) / ROW_HEIGHT;
    const scale = fullWidth / (this.zoomed.amount[this.side] || 1);
    const placed = [{ bar: this.zoomed, x: 0, width: fullWidth }];
    // The loop also visits what it appends.
    for (const { bar, x } of placed) {
      if (bar.depth >= lastRow) continue;
      let next = x;
      for (const child of this.analysis.childrenOf(bar)) {
        const width = child.amount[this.side] * scale;
        if (width >= MIN_BAR_WIDTH) placed.push({ bar: child, x: next, width });
        next += width;
      }
    }
    for (let bar = this.zoomed.parent; bar; bar = bar.parent) placed.push({ bar, x: 0, width: fullWidth });
    return placed;
  }

  draw() {
    const context = freshContext(this.canvas);
    const [scrollTop, dark, textColour] = [this.scroller.scrollTop, isDark(), themeColour("text")];
    context.font = "12px system-ui, sans-serif";
    context.strokeStyle = textColour;
    this.drawn = this.layOut().filter(({ bar }) => (bar.depth + 1) * ROW_HEIGHT > scrollTop);
    for (const { bar, x, width } of this.drawn) {
      const y = bar.depth * ROW_HEIGHT - scrollTop;
      context.globalAlpha = bar.depth < this.zoomed.depth ? 0.55 : 1;
      context.fillStyle = this.colour(bar, dark);
      context.fillRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
      if (bar === this.focused) context.strokeRect(x + 0.5, y + 0.5, width - 2, ROW_HEIGHT - 2);
      if (width < MIN_LABEL_WIDTH) continue;
      context.fillStyle = textColour;
      context.fillText(fitted(bar.fn < 0 ? "all" : this.data.functions[bar.fn][0], width - 8, context), x + 4, y + 14);
    }
  }

  /**
   * The hue tells the kind of code. In a difference, red has grown and blue has shrunk.
   * @param {Bar} bar
   * @param {boolean} dark
   */
  colour(bar, dark) {
    if (this.isMatch?.[bar.fn]) return `hsl(295 70% ${dark ? 40 : 76}%)`;
    if (this.data.baseSummary !== null) {
      const [now, base] = this.analysis.shares(bar.amount);
      const strength = Math.abs(now - base) / (Math.max(now, base) || 1);
      return `hsl(${now > base ? 5 : 215} ${85 * Math.sqrt(strength)}% ${dark ? 22 + 18 * strength : 91 - 22 * strength}%)`;
    }
    const [hue, saturation] = COLOURS[this.data.functions[bar.fn]?.[2] ?? "group"];
    const shade = (bar.fn * 7) % 11;
    return `hsl(${hue + shade} ${dark ? 0.7 * saturation : saturation}% ${dark ? 27 + shade / 2 : 76 + shade}%)`;
  }
}

/**
 * As much of a name as fits. The package and the class go first, and then the end of the function's own name.
 * @param {string} name
 * @param {number} width
 * @param {CanvasRenderingContext2D} context
 */
function fitted(name, width, context) {
  const fullWidth = context.measureText(name).width;
  if (fullWidth <= width) return name;
  const letters = Math.floor((name.length * width) / fullWidth) - 2;
  if (letters < 3) return "";
  const ownName = name.split(/[.:]/).at(-1) ?? name;
  return ownName.length > letters ? `${ownName.slice(0, letters)}…` : `…${name.slice(-letters)}`;
}
