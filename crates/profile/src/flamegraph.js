"use strict";
const search = document.getElementById("search");
const frames = [...document.querySelectorAll("#frames > svg")].map((element) => ({
  element,
  name: element.querySelector("text").textContent,
  start: Number(element.dataset.start),
  count: Number(element.dataset.count),
  depth: Number(element.dataset.depth),
}));

function zoom(target) {
  for (const { element, start, count, depth } of frames) {
    const above = depth < target.depth && start <= target.start && target.start < start + count;
    const within = depth >= target.depth && target.start <= start && start < target.start + target.count;
    element.style.display = above || within ? "" : "none";
    element.classList.toggle("above", above);
    element.setAttribute("x", `${above ? 0 : (100 * (start - target.start)) / target.count}%`);
    element.setAttribute("width", `${above ? 100 : (100 * count) / target.count}%`);
  }
}

function highlight() {
  const text = search.value;
  let pattern = null;
  try {
    pattern = new RegExp(text, "i");
  } catch {
    // It is searched for as plain text only.
  }
  const matches = frames.filter(({ element, name }) =>
    element.classList.toggle("match", text !== "" && (name.includes(text) || (pattern?.test(name) ?? false))),
  );
  // A match below another is already counted.
  let [covered, end] = [0, 0];
  for (const { start, count } of matches.sort((a, b) => a.start - b.start || b.count - a.count)) {
    if (start >= end) [covered, end] = [covered + count, start + count];
  }
  const share = ((100 * covered) / Math.max(frames[0].count, 1)).toFixed(1);
  document.getElementById("matched").textContent = text ? `Matched: ${share}%` : "";
}

for (const frame of frames) frame.element.addEventListener("click", () => zoom(frame));
search.addEventListener("input", highlight);
window.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    search.value = "";
    highlight();
    zoom(frames[0]);
  } else if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
