// Prints how long the viewer takes to open and to zoom with 100,000 distinct stacks, beside the SVG of the same profile.

import { statSync } from "node:fs";
import { join } from "node:path";
import { agent, between, folder, history, launch } from "./support.js";

const STACKS = 100_000;
const ROUNDS = 5;

// Each function calls five others, of which the first is the likeliest. A stack is a walk of 20 to 60 calls.
let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const distinct = new Set();
while (distinct.size < STACKS) {
  let fn = 0;
  const frames = Array.from({ length: 20 + Math.floor(40 * random()) }, () => {
    fn = (fn * 7 + 1 + Math.floor(5 * random() ** 6)) % 20_000;
    return `function_${fn}:/app/module_${fn % 300}.py:${1 + (fn % 90)}`;
  });
  distinct.add(frames.join(";"));
}
const stack = (frames, index) => ({ frames: frames.split(";"), pod: index % 3, seconds: [index % 20], micros: 10_000 });
const kept = history([...distinct].map(stack));

const browser = await launch();
const painted = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))));
const spread = (times) => {
  times.sort((a, b) => a - b);
  return `${times[times.length >> 1].toFixed(0)} ms (${times[0].toFixed(0)} to ${times.at(-1).toFixed(0)})`;
};
for (const [name, graph] of [
  ["large.html", "#flame"],
  ["large.svg", "#frames"],
]) {
  agent("history", "--history-dir", kept, ...between(0, 20), "-o", name);
  const [openings, zooms] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const page = await browser.newPage({ viewport: { width: 1600, height: 900 } });
    await page.goto(`file://${join(folder, name)}`);
    openings.push(await painted(page));
    await page.evaluate(() => addEventListener("click", (event) => (window.clickedAt = event.timeStamp), true));
    const { x, y } = await page.locator(graph).boundingBox();
    for (const row of [2, 6, 12, 0]) {
      await page.mouse.click(x + 5, y + 19 * row + 12);
      zooms.push((await painted(page)) - (await page.evaluate(() => window.clickedAt)));
    }
    await page.close();
  }
  const megabytes = (statSync(join(folder, name)).size / 1e6).toFixed(1);
  console.log(`${name}, ${megabytes} MB: opens in ${spread(openings)}, and zooms in ${spread(zooms)}`);
}
await browser.close();
