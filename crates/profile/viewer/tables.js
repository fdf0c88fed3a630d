// The table of functions, and the callers, callees and lines of the one that is chosen.

import { element, inWords } from "./display.js";
/** @import { Data } from "./stacks.js" */
/** @import { Amount, Analysis } from "./analysis.js" */

/** @typedef {{fn: number, amounts: Amount[], texts: string[]}} Row */

/** The search finds the functions beyond these. */
const MAX_FUNCTIONS = 200;
const MAX_NEIGHBOURS = 20;
const COLUMNS = ["Self", "Total", "Function", "File"];

export class Tables {
  /**
   * @param {Data} data
   * @param {Analysis} analysis
   */
  constructor(data, analysis) {
    this.data = data;
    this.analysis = analysis;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Uint8Array | null} For each function, whether the search finds it. */
    this.isMatch = null;
    this.sortedBy = 0;
    this.isReversed = false;
    /** The function whose details are shown. */
    this.chosen = -1;
  }

  /** @param {Analysis} analysis */
  show(analysis) {
    this.analysis = analysis;
    const { self, total } = analysis.byFunction();
    this.rows = [];
    this.data.functions.forEach(([name, file], fn) => {
      /** @type {Amount[]} */
      const amounts = [self, total].map((counts) => [counts[2 * fn], counts[2 * fn + 1]]);
      if (amounts[1][0] + amounts[1][1] > 0) this.rows.push({ fn, amounts, texts: [name, file] });
    });
    this.drawFunctions();
    const isStillThere = this.rows.some((row) => row.fn === this.chosen);
    this.choose(isStillThere ? this.chosen : (this.rows[0]?.fn ?? -1));
  }

  /**
   * What an amount is sorted by: its share, or in a difference the growth of that.
   * @param {Amount} amount
   */
  rank(amount) {
    const [now, base] = this.analysis.shares(amount);
    return now - base;
  }

  /**
   * @param {Row} a
   * @param {Row} b
   */
  compare(a, b) {
    const column = this.sortedBy;
    if (column < a.amounts.length) return this.rank(b.amounts[column]) - this.rank(a.amounts[column]);
    const [left, right] = [a, b].map((row) => row.texts[column - row.amounts.length]);
    return Number(left > right) - Number(left < right);
  }

  drawFunctions() {
    this.rows.sort((a, b) => (this.isReversed ? this.compare(b, a) : this.compare(a, b)));
    const found = this.rows.filter((row) => this.isMatch?.[row.fn] ?? true);
    const headings = this.fill("functions", COLUMNS, 2, found.slice(0, MAX_FUNCTIONS));
    headings.forEach((heading, column) => {
      const button = Object.assign(document.createElement("button"), { textContent: heading.textContent });
      button.addEventListener("click", () => this.sortBy(column));
      heading.replaceChildren(button);
    });
    const isFigure = this.sortedBy < 2;
    headings[this.sortedBy].ariaSort = isFigure === this.isReversed ? "ascending" : "descending";
  }

  /** @param {number} column */
  sortBy(column) {
    this.isReversed = column === this.sortedBy && !this.isReversed;
    this.sortedBy = column;
    this.drawFunctions();
    element("functions", HTMLTableElement).querySelectorAll("button")[column].focus();
  }

  /** @param {number} fn */
  choose(fn) {
    this.chosen = fn;
    for (const row of element("functions", HTMLTableElement).tBodies[0].rows) {
      row.ariaCurrent = row.dataset.fn === String(fn) ? "true" : null;
    }
    const [name, file] = this.data.functions[fn] ?? ["No stack passes the filters.", ""];
    element("chosen", HTMLElement).textContent = name;
    const { callers, callees, lines } = this.analysis.around(fn);
    const ofFunction = (/** @type {number} */ other) => ({ fn: other, texts: [this.data.functions[other][0]] });
    this.drawPart("callers", "Called by", callers, ofFunction);
    this.drawPart("callees", "Calls", callees, ofFunction);
    this.drawPart("lines", "Lines", lines, (line) => ({ fn, texts: [`${file}:${line}`] }));
  }

  /**
   * @param {string} id
   * @param {string} heading
   * @param {Map<number, Amount>} amounts
   * @param {(key: number) => Omit<Row, "amounts">} describe
   */
  drawPart(id, heading, amounts, describe) {
    const largest = [...amounts].sort((a, b) => Math.abs(this.rank(b[1])) - Math.abs(this.rank(a[1])));
    const rows = largest.slice(0, MAX_NEIGHBOURS).map(([key, amount]) => ({ ...describe(key), amounts: [amount] }));
    this.fill(id, ["Total", heading], 1, rows);
    element(id, HTMLTableElement).hidden = rows.length === 0;
  }

  /**
   * Replaces all of a table, and gives its headings. So many of its first columns are figures.
   * @param {string} id
   * @param {string[]} titles
   * @param {number} figures
   * @param {Row[]} rows
   */
  fill(id, titles, figures, rows) {
    const table = element(id, HTMLTableElement);
    table.replaceChildren();
    const headings = titles.map((textContent, column) =>
      Object.assign(document.createElement("th"), { textContent, className: column < figures ? "figure" : "" }),
    );
    table
      .createTHead()
      .insertRow()
      .append(...headings);
    const body = table.createTBody();
    for (const row of rows) this.fillRow(body.insertRow(), row);
    return headings;
  }

  /**
   * @param {HTMLTableRowElement} line
   * @param {Row} row
   */
  fillRow(line, { fn, amounts, texts }) {
    for (const amount of amounts) {
      const cell = Object.assign(line.insertCell(), {
        className: "figure",
        textContent: inWords(amount, this.analysis, this.data),
      });
      cell.style.setProperty("--share", `${100 * this.analysis.shares(amount)[0]}%`);
    }
    texts.forEach((text, index) =>
      Object.assign(line.insertCell(), { textContent: text, title: text, className: index ? "source" : "" }),
    );
    line.tabIndex = 0;
    line.dataset.fn = String(fn);
    line.addEventListener("click", () => this.choose(fn));
    line.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.choose(fn);
      const next = { ArrowDown: line.nextElementSibling, ArrowUp: line.previousElementSibling }[event.key];
      if (!(next instanceof HTMLElement)) return;
      event.preventDefault();
      next.focus();
    });
  }
}
