// Uses the viewer as a person would, with the mouse and the keyboard.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { agent, between, folder, history, launch } from "./support.js";

const ROW = 20;
const HOSTILE = `</script><img src=x onerror="document.title='run'">&amp;é`;
const range = (first, last) => Array.from({ length: last - first }, (_, index) => first + index);
const main = ["Py_RunMain", "serve:/app/main.py:3", "_PyEval_EvalFrameDefault"];
// Billing has 12 s in three replicas, search 6 s in the second half, and the hostile name 2 s.
const kept = history([
  ...[0, 1, 2].map((pod) => ({
    frames: [...main, `run:/app/billing.py:${10 + pod}`],
    pod,
    seconds: range(0, 20),
    micros: 200_000,
  })),
  {
    frames: [...main, "run:/app/search.py:5", "rank:/app/search.py:9"],
    thread: "worker",
    seconds: range(10, 20),
    micros: 600_000,
  },
  { frames: [...main, `${HOSTILE}:/app/odd.py:1`], seconds: range(0, 20), micros: 100_000 },
  { frames: [...main, "pay:/app/pay.py:2"], state: "blocked", seconds: range(0, 20), micros: 1_000_000 },
]);
const browser = await launch();
after(() => browser.close());

/** Opens a page. Its test fails if the page makes a request or has an error. */
async function open(t, name, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, ...options });
  const faults = [];
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (message) => faults.push(message.text()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`file://${join(folder, name)}`);
  return page;
}

function openHistory(t, flags = between(0, 20), options = {}) {
  agent("history", "--history-dir", kept, ...flags, "-o", "page.html");
  return open(t, "page.html", options);
}

const status = (page) => page.textContent("#status");
const rows = (page, id) =>
  page.$$eval(`#${id} tbody tr`, (all) => all.map((row) => [...row.cells].map((cell) => cell.textContent).join("|")));
const names = async (page) => (await rows(page, "functions")).map((row) => row.split("|")[2]);

/** The place in the graph that is so many rows down, and so far across. */
async function at(page, row, share) {
  const { x, y, width } = await page.locator("#flame").boundingBox();
  return [x + share * width, y + (row + 0.5) * ROW];
}

test("replicas are one tower, functions of one name are two, and a click zooms", async (t) => {
  const page = await openHistory(t);
  await page.mouse.move(...(await at(page, 3, 0.55)));
  assert.equal(await status(page), "billing.run: 12.00 s (60.0%) in /app/billing.py");
  await page.mouse.click(...(await at(page, 3, 0.7)));
  assert.equal(await page.textContent("#chosen"), "search.run");
  await page.mouse.move(...(await at(page, 4, 0.02)));
  assert.equal(await status(page), "rank: 6.00 s (30.0%) in /app/search.py");
  await page.click("#reset");
  await page.mouse.move(...(await at(page, 3, 0.02)));
  assert.match(await status(page), /^billing.run/);
});

test("the keys move, zoom, unfold, search and reset", async (t) => {
  const page = await openHistory(t);
  const after = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    return (await status(page)).split(":")[0];
  };
  assert.equal(await after(), "serve");
  assert.equal(await after("ArrowDown", "ArrowRight"), "search.run");
  assert.equal(await after("Enter", "ArrowDown"), "rank");
  assert.deepEqual(await rows(page, "callees"), ["6.00 s (30.0%)|rank"]);
  assert.equal(await after("Escape"), "serve");
  assert.equal(await after("f"), "_PyEval_EvalFrameDefault");
  assert.equal(await after("f", "/", ..."search.p"), "serve");
  assert.equal(await page.textContent("#matched"), "Matched: 6.00 s (30.0%)");
  assert.deepEqual(await names(page), ["rank", "search.run"]);
  await after("Escape");
  assert.equal((await names(page)).length, 5);
});

test("the table sorts, and a row has its callers and lines", async (t) => {
  const page = await openHistory(t);
  assert.equal((await rows(page, "functions"))[0], "12.00 s (60.0%)|12.00 s (60.0%)|billing.run|/app/billing.py");
  assert.deepEqual(
    await rows(page, "lines"),
    [10, 11, 12].map((line) => `4.00 s (20.0%)|/app/billing.py:${line}`),
  );
  await page.getByRole("button", { name: "Total" }).click();
  assert.equal((await names(page))[0], "serve");
  await page.keyboard.press("Enter");
  assert.equal((await names(page))[0], HOSTILE);
  await page.getByRole("cell", { name: "rank" }).click();
  await page.locator("#callers tbody tr").press("Enter");
  assert.deepEqual(await rows(page, "callers"), ["6.00 s (30.0%)|serve"]);
  assert.equal(await page.locator("img").count(), 0);
  assert.match(await page.title(), /^19(69|70)-/);
});

test("a pod, a thread, a state or a time narrows everything", async (t) => {
  const page = await openHistory(t, [...between(0, 20), "--event=wall"]);
  const all = async () => (await rows(page, "functions")).find((row) => row.includes("|serve|")).split("|")[1];
  for (const [filter, label, expected] of [
    ["pod", "shop/cart-1", "4.00"],
    ["thread", "worker", "6.00"],
    ["state", "running", "20.00"],
  ]) {
    await page.selectOption(`#${filter}`, { label });
    assert.equal(await all(), `${expected} s (100.0%)`);
    await page.keyboard.press("Escape");
  }
  const { x, y, width } = await page.locator("#timeline").boundingBox();
  await page.mouse.move(x + 0.01 * width, y + 9);
  await page.mouse.down();
  await page.mouse.move(x + 0.24 * width, y + 9);
  await page.mouse.up();
  assert.equal(await all(), "8.50 s (100.0%)");
  assert.ok(!(await names(page)).includes("rank"));
  await page.keyboard.press("Shift+ArrowRight");
  assert.equal(await all(), "10.20 s (100.0%)");
});

test("a difference puts what has grown first, in red", async (t) => {
  const page = await openHistory(t, [...between(10, 20), ...between(0, 10, "--base-")]);
  const table = await rows(page, "functions");
  assert.match(table[0], /^46.2% \(\+46.2\).*\|rank\|/);
  assert.match(table.at(-1), /^46.2% \(-39.6\).*\|billing.run\|/);
  const isRed = (share) =>
    page.$eval(
      "#flame",
      (canvas, [share, y]) => {
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.round(share * canvas.width), -y);
        const [red, , blue] = copy.getImageData(0, 0, 1, 1).data;
        return red > blue;
      },
      [share, 3.5 * ROW],
    );
  assert.deepEqual([await isRed(0.4), await isRed(0.8)], [false, true]);
  await page.keyboard.press("b");
  assert.equal(await isRed(0.8), false);
});

test("it is dark if the system is, and a key changes that", async (t) => {
  const page = await openHistory(t, undefined, { colorScheme: "dark" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(20, 24, 30)");
  await page.keyboard.press("d");
  assert.equal(await background(), "rgb(255, 255, 255)");
});

test("a real Python profile opens on its hot code, however deep that is", async (t) => {
  writeFileSync(
    join(folder, "billing.py"),
    "import time\ndef run():\n  while time.process_time() < 1: sum(range(9999))",
  );
  writeFileSync(
    join(folder, "main.py"),
    "import billing\ndef descend(depth): return descend(depth - 1) if depth else billing.run()\ndescend(60)",
  );
  agent("profile", "-F", "499", "-o", "real.html", "--", "python3", "main.py");
  const page = await open(t, "real.html");
  assert.match(await status(page), /^run: .* in .*billing.py$/);
  assert.ok((await page.$eval("#graph", (graph) => graph.scrollTop)) > 40 * ROW);
  assert.equal((await names(page))[0], "run");
});
