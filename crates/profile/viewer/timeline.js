// The bars of the time, from which a stretch can be selected.

import { element, freshContext, themeColour } from "./display.js";
/** @import { Data } from "./stacks.js" */

export class Timeline {
  /**
   * @param {Data} data
   * @param {() => void} onChange
   */
  constructor(data, onChange) {
    this.data = data;
    this.canvas = element("timeline", HTMLCanvasElement);
    /** @type {Float64Array} */
    this.counts = new Float64Array(data.timeline.buckets);
    /** @type {{anchor: number, end: number} | null} The bucket at which a selection began, and the one that it has reached. */
    this.selection = null;
    element("times", HTMLElement).hidden = data.timeline.buckets === 0;

    this.canvas.addEventListener("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      this.select(this.bucketAt(event), false);
    });
    this.canvas.addEventListener("pointermove", (event) => {
      if (this.canvas.hasPointerCapture(event.pointerId)) this.select(this.bucketAt(event), true);
    });
    this.canvas.addEventListener("pointerup", onChange);
    this.canvas.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.select(this.selection ? this.selection.end + step : 0, event.shiftKey);
      onChange();
    });
  }

  /** @param {MouseEvent} event */
  bucketAt(event) {
    return Math.floor((event.offsetX / this.canvas.clientWidth) * this.counts.length);
  }

  /**
   * @param {number} bucket
   * @param {boolean} extendsSelection
   */
  select(bucket, extendsSelection) {
    const end = Math.min(Math.max(bucket, 0), this.counts.length - 1);
    this.selection = { anchor: extendsSelection && this.selection ? this.selection.anchor : end, end };
    this.draw();
  }

  /** @returns {[first: number, last: number] | null} */
  selected() {
    if (!this.selection) return null;
    const { anchor, end } = this.selection;
    return [Math.min(anchor, end), Math.max(anchor, end)];
  }

  draw() {
    const context = freshContext(this.canvas);
    const [first, last] = this.selected() ?? [0, this.counts.length - 1];
    const [width, height] = [this.canvas.clientWidth / this.counts.length, this.canvas.clientHeight];
    const most = Math.max(...this.counts, 1);
    context.fillStyle = themeColour("accent");
    this.counts.forEach((count, bucket) => {
      context.globalAlpha = first <= bucket && bucket <= last ? 0.7 : 0.18;
      context.fillRect(bucket * width, height, width - 1, (-height * count) / most);
    });

    const { startNanos, bucketNanos } = this.data.timeline;
    const [from, to] = [first, last + 1].map((bucket) => new Date((startNanos + bucket * bucketNanos) / 1e6));
    const end = to.toDateString() === from.toDateString() ? to.toLocaleTimeString() : to.toLocaleString();
    const peak = `${((most * this.data.unitSeconds * 1e9) / bucketNanos).toFixed(1)} ${this.data.event === "cpu" ? "CPUs" : "threads"}`;
    const hint = this.selection ? "Esc shows all the time." : "Drag to select a time.";
    element("range", HTMLOutputElement).value = `${from.toLocaleString()} to ${end}. The peak is ${peak}. ${hint}`;
  }
}
