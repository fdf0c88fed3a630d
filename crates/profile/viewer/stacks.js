// The page's data, and its stacks in flat arrays. A profile can have millions of frames, so none is an object.

/**
 * What `viewer.rs` writes into the page.
 * @typedef {object} Data
 * @property {string} title
 * @property {string} summary
 * @property {string | null} baseSummary Null unless this is a difference.
 * @property {"cpu" | "off-cpu" | "wall"} event
 * @property {number} unitSeconds What a count of 1 stands for, or 0 if that is unknown.
 * @property {{startNanos: number, bucketNanos: number, buckets: number}} timeline
 * @property {[name: string, file: string, kind: string | null][]} functions One with no kind only groups stacks.
 * @property {[fn: number, line: number][]} sites
 * @property {string[]} pods
 * @property {string[]} threads
 * @property {number} stackCount
 * @property {number} frameCount
 * @property {number[]} calleeCounts The lengths of the lists in `callees`.
 * @property {number[]} callees Lists, end to end: the outermost frames, and then for each frame those that it calls.
 *   A frame is twice its site's index, plus 1 if it is folded.
 * @property {number[]} stacks For each stack: the numbers of `HEAD`, its new frames, and pairs of a bucket and a count.
 *   Here a frame is given by its index among its caller's callees.
 */

/**
 * Which stacks count. An index of -1 means all.
 * @typedef {{pod: number, thread: number, state: number, buckets: [first: number, last: number] | null}} Filter
 */

/**
 * The frames of all stacks. Those of stack `i` are from `starts[i]` up to `starts[i + 1]`, from the root.
 * @typedef {{starts: Uint32Array, functions: Uint32Array, lines: Uint32Array}} Paths
 */

/** The places of the numbers that start a stack. `shared` is the number of frames that it has from the stack before. */
const HEAD = { isBase: 0, pod: 1, thread: 2, state: 3, shared: 4, newFrames: 5, buckets: 6, count: 7, length: 8 };

export class Stacks {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    /** Where each stack starts among the data's numbers. */
    this.heads = new Uint32Array(data.stackCount);
    this.isBase = new Uint8Array(data.stackCount);
    const numbers = data.stacks;
    for (let stack = 0, head = 0; stack < data.stackCount; stack++) {
      this.heads[stack] = head;
      this.isBase[stack] = numbers[head + HEAD.isBase];
      head += HEAD.length + numbers[head + HEAD.newFrames] + 2 * numbers[head + HEAD.buckets];
    }
  }

  /**
   * The stacks' frames, with or without those that are folded.
   * @param {boolean} withFolded
   * @returns {Paths}
   */
  paths(withFolded) {
    const { stacks: numbers, sites, calleeCounts, stackCount, frameCount } = this.data;
    const [functionOf, lineOf] = [0, 1].map((field) => new Int32Array(sites.map((site) => site[field])));
    const callees = new Int32Array(this.data.callees);
    const firstCallee = new Int32Array(calleeCounts.length + 1);
    calleeCounts.forEach((count, list) => (firstCallee[list + 1] = firstCallee[list] + count));

    const starts = new Uint32Array(stackCount + 1);
    const [functions, lines] = [new Uint32Array(frameCount), new Uint32Array(frameCount)];
    const frames = new Int32Array(frameCount);
    for (let stack = 0, used = 0; stack < stackCount; stack++) {
      const head = this.heads[stack];
      const shared = numbers[head + HEAD.shared];
      const depth = shared + numbers[head + HEAD.newFrames];
      for (let level = shared, at = head + HEAD.length; level < depth; level++, at++) {
        const list = level === 0 ? 0 : 1 + frames[level - 1];
        frames[level] = callees[firstCallee[list] + numbers[at]];
      }
      for (let level = 0; level < depth; level++) {
        const frame = frames[level];
        if (frame & 1 && !withFolded) continue;
        functions[used] = functionOf[frame >> 1];
        lines[used++] = lineOf[frame >> 1];
      }
      starts[stack + 1] = used;
    }
    return { starts, functions, lines };
  }

  /**
   * What each stack counts under a filter.
   * @param {Filter} filter
   */
  weights(filter) {
    const weights = new Float64Array(this.heads.length);
    this.heads.forEach((head, stack) => {
      if (!this.passes(stack, filter)) return;
      const selected = filter.buckets;
      if (!selected || this.isBase[stack]) {
        weights[stack] = this.data.stacks[head + HEAD.count];
        return;
      }
      this.forEachBucket(head, (bucket, count) => {
        if (selected[0] <= bucket && bucket <= selected[1]) weights[stack] += count;
      });
    });
    return weights;
  }

  /**
   * The count in each bucket of the timeline, whichever of them the filter selects.
   * @param {Filter} filter
   */
  countsOverTime(filter) {
    const counts = new Float64Array(this.data.timeline.buckets);
    this.heads.forEach((head, stack) => {
      if (this.passes(stack, filter)) this.forEachBucket(head, (bucket, count) => (counts[bucket] += count));
    });
    return counts;
  }

  /**
   * A base has other pods and other times, so only the thread and the state narrow it.
   * @param {number} stack
   * @param {Filter} filter
   */
  passes(stack, { pod, thread, state }) {
    const [numbers, head] = [this.data.stacks, this.heads[stack]];
    return (
      (pod < 0 || this.isBase[stack] === 1 || numbers[head + HEAD.pod] === pod) &&
      (thread < 0 || numbers[head + HEAD.thread] === thread) &&
      (state < 0 || numbers[head + HEAD.state] === state)
    );
  }

  /**
   * @param {number} head
   * @param {(bucket: number, count: number) => void} visit
   */
  forEachBucket(head, visit) {
    const numbers = this.data.stacks;
    const first = head + HEAD.length + numbers[head + HEAD.newFrames];
    for (let at = first; at < first + 2 * numbers[head + HEAD.buckets]; at += 2) visit(numbers[at], numbers[at + 1]);
  }
}
