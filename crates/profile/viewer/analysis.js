// Adds up the stacks that pass the filters: as a call tree, by function, and around one function.

/** @import { Data, Paths } from "./stacks.js" */

/**
 * A count in the profile, and in the base.
 * @typedef {[now: number, base: number]} Amount
 */

/**
 * A frame with all the stacks that reach it through the same callers.
 * @typedef {object} Bar
 * @property {number} fn Its function, or -1 for the root.
 * @property {Bar | null} parent
 * @property {number} depth
 * @property {number[]} stacks
 * @property {Amount} amount
 * @property {Bar[]} [children] They are found when they are first asked for, as most are too narrow to be drawn.
 */

export class Analysis {
  /**
   * @param {Data} data
   * @param {Paths} paths
   * @param {Float64Array} weights
   * @param {Uint8Array} isBase
   */
  constructor(data, paths, weights, isBase) {
    this.paths = paths;
    this.weights = weights;
    this.isBase = isBase;
    this.isCode = Uint8Array.from(data.functions, ([, , kind]) => Number(kind !== null));
    /** @type {Bar} */
    this.root = { fn: -1, parent: null, depth: 0, stacks: [], amount: [0, 0] };
    weights.forEach((weight, stack) => weight > 0 && this.addTo(this.root, stack));
  }

  /**
   * @param {Bar} bar
   * @param {number} stack
   */
  addTo(bar, stack) {
    bar.stacks.push(stack);
    bar.amount[this.isBase[stack]] += this.weights[stack];
  }

  /**
   * An amount as shares of the two totals.
   * @param {Amount} amount
   * @returns {Amount}
   */
  shares([now, base]) {
    return [now / (this.root.amount[0] || 1), base / (this.root.amount[1] || 1)];
  }

  /**
   * A bar's callees, the largest first.
   * @param {Bar} bar
   */
  childrenOf(bar) {
    if (bar.children) return bar.children;
    const { starts, functions } = this.paths;
    /** @type {Map<number, Bar>} */
    const children = new Map();
    for (const stack of bar.stacks) {
      const frame = starts[stack] + bar.depth;
      if (frame >= starts[stack + 1]) continue;
      const fn = functions[frame];
      let child = children.get(fn);
      if (!child) children.set(fn, (child = { fn, parent: bar, depth: bar.depth + 1, stacks: [], amount: [0, 0] }));
      this.addTo(child, stack);
    }
    bar.children = [...children.values()].sort((a, b) => b.amount[0] - a.amount[0] || b.amount[1] - a.amount[1]);
    return bar.children;
  }

  /**
   * The number of rows from the root to a bar's deepest callee.
   * @param {Bar} bar
   */
  rowsThrough(bar) {
    const { starts } = this.paths;
    return 1 + bar.stacks.reduce((most, stack) => Math.max(most, starts[stack + 1] - starts[stack]), 0);
  }

  /** Each function's own and total counts. Those of function `i` are at `2 * i`, and the base's follow. */
  byFunction() {
    const { starts, functions } = this.paths;
    const [self, total] = [0, 1].map(() => new Float64Array(2 * this.isCode.length));
    const lastStackWith = new Int32Array(this.isCode.length).fill(-1);
    for (const stack of this.root.stacks) {
      const [weight, side] = [this.weights[stack], this.isBase[stack]];
      let leaf = -1;
      for (let frame = starts[stack]; frame < starts[stack + 1]; frame++) {
        const fn = functions[frame];
        if (!this.isCode[fn]) continue;
        leaf = fn;
        // A function that calls itself counts once.
        if (lastStackWith[fn] !== stack) total[2 * fn + side] += weight;
        lastStackWith[fn] = stack;
      }
      if (leaf >= 0) self[2 * leaf + side] += weight;
    }
    return { self, total };
  }

  /**
   * How a function's total splits by its caller, its callee and its line.
   * If it is in a stack several times, the outermost call gives the caller, and the innermost the rest.
   * @param {number} fn
   */
  around(fn) {
    const { starts, functions, lines } = this.paths;
    const [callers, callees, byLine] = [0, 1, 2].map(() => /** @type {Map<number, Amount>} */ (new Map()));
    /** @type {(amounts: Map<number, Amount>, key: number, stack: number) => void} */
    const add = (amounts, key, stack) => {
      const amount = amounts.get(key) ?? [0, 0];
      amount[this.isBase[stack]] += this.weights[stack];
      amounts.set(key, amount);
    };
    for (const stack of this.root.stacks) {
      const [start, end] = [starts[stack], starts[stack + 1]];
      let [outermost, innermost] = [start, end - 1];
      while (outermost < end && functions[outermost] !== fn) outermost++;
      if (outermost === end) continue;
      while (functions[innermost] !== fn) innermost--;
      if (outermost > start) add(callers, functions[outermost - 1], stack);
      if (innermost + 1 < end) add(callees, functions[innermost + 1], stack);
      if (lines[innermost] > 0) add(byLine, lines[innermost], stack);
    }
    return { callers, callees, lines: byLine };
  }

  /**
   * The amount of the stacks that have one of some functions.
   * @param {Uint8Array} isMatch
   */
  amountWith(isMatch) {
    const { starts, functions } = this.paths;
    /** @type {Amount} */
    const amount = [0, 0];
    for (const stack of this.root.stacks) {
      let frame = starts[stack];
      while (frame < starts[stack + 1] && !isMatch[functions[frame]]) frame++;
      if (frame < starts[stack + 1]) amount[this.isBase[stack]] += this.weights[stack];
    }
    return amount;
  }
}
