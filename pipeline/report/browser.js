// The sentence browser. Users' text only ever becomes a text node.
"use strict";

const PAGE = 15;
const LETTER = 7.3; // the width of a character in the drawings
const CELL = 14;
const byId = (id) => document.getElementById(id);
const { systems, sentences } = JSON.parse(byId("data").textContent);
const fold = (text) => text.normalize("NFC").toLowerCase();
let shown = PAGE;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Characters from U+2E80 on, such as Chinese and Japanese ones, are about twice as wide.
const widthOf = (word) => LETTER * [...word].reduce((sum, c) => sum + (c >= "\u2e80" ? 1.7 : 1), 0);

function centres(words) {
  let edge = 0;
  const xs = words.map((word) => (edge += widthOf(word) + LETTER) - (widthOf(word) + LETTER) / 2);
  return { xs, width: edge };
}

function drawLinks(title, above, below, links) {
  const [top, bottom] = [centres(above), centres(below)];
  const width = Math.max(top.width, bottom.width);
  const x = (side, k) => (side.xs[k] * width) / side.width;
  const crossings = links.map(([i, j]) => links.filter(([k, l]) => (i - k) * (j - l) < 0).length);
  const label = (side, y) => (word, k) => svg("text", { x: x(side, k), y, "text-anchor": "middle" }, word);
  const lines = links.map(([i, j], k) =>
    svg("line", { x1: x(top, i), y1: 18, x2: x(bottom, j), y2: 62, class: crossings[k] ? "crossing" : "" }));
  const picture = svg("svg", { width, height: 80 },
    ...lines, ...above.map(label(top, 13)), ...below.map(label(bottom, 75)));
  const count = crossings.reduce((a, b) => a + b, 0) / 2;
  return [html("h3", {}, `${title} (crossings: ${count})`), html("div", { class: "scroll" }, picture)];
}

function drawMatrix(words, packed) {
  const values = Int8Array.from(atob(packed), (c) => c.charCodeAt(0));
  const margin = Math.max(...words.map(widthOf)) + LETTER;
  const picture = svg("svg", { width: margin + CELL * words.length, height: CELL * words.length + 4 });
  let pair = 0;
  words.forEach((word, l) => {
    picture.append(svg("text", { x: margin + CELL * l + 10, y: CELL * l + 11, "text-anchor": "end" }, word));
    for (let r = l + 1; r < words.length; r++) {
      const value = values[pair++] / 127;
      const place = { x: margin + CELL * r, y: CELL * l, width: CELL - 1, height: CELL - 1 };
      const style = `fill: var(--${value < 0 ? "swap" : "keep"}); opacity: ${Math.abs(value)}`;
      picture.append(svg("rect", { ...place, style }, svg("title", {}, `${word} … ${words[r]}: ${value.toFixed(2)}`)));
    }
  });
  const title = "LOP matrix: blue keeps a pair in order, orange swaps it";
  return [html("h3", {}, title), html("div", { class: "scroll" }, picture)];
}

function details({ source, order, target, links, matrix, reference, outputs }) {
  const reordered = order.map((k) => source[k]);
  const rows = [["reordered", reordered.join(" ")], ["reference", reference]];
  rows.push(...systems.map((name, k) => [name, outputs[k]]));
  const cells = rows.map(([name, text]) => html("tr", {}, html("th", {}, name), html("td", { dir: "auto" }, text)));
  return [
    html("table", { class: "text" }, ...cells),
    ...drawLinks("Before", source, target, links),
    ...drawLinks("After", reordered, target, links.map(([i, j]) => [order.indexOf(i), j])),
    ...(matrix ? drawMatrix(source, matrix) : []),
  ];
}

function entry(sentence, system) {
  const gain = sentence.gains[system];
  const figure = html("span", { class: gain < 0 ? "gain loss" : "gain" }, `${gain < 0 ? "" : "+"}${gain.toFixed(3)}`);
  const node = html("details", { class: "sentence" }, html("summary", {}, figure, ` ${sentence.line}. ${sentence.source.join(" ")}`));
  node.addEventListener("toggle", () => node.append(...details(sentence)), { once: true });
  return node;
}

function render() {
  const [query, system] = [fold(byId("search").value.trim()), byId("system").selectedIndex];
  const sign = { gain: -1, loss: 1, line: 0 }[byId("sort").value];
  const found = sentences.filter((sentence) => sentence.text.includes(query));
  found.sort((a, b) => sign * (a.gains[system] - b.gains[system]));
  byId("sentences").replaceChildren(...found.slice(0, shown).map((sentence) => entry(sentence, system)));
  byId("count").textContent = `${found.length} of ${sentences.length} sentences.`;
  byId("more").hidden = shown >= found.length;
}

sentences.forEach((sentence, k) => {
  sentence.line = k + 1;
  sentence.text = fold([sentence.source.join(" "), sentence.reference, ...sentence.outputs].join("\n"));
});
byId("system").append(...systems.map((name) => html("option", {}, name)));
byId("system").selectedIndex = systems.includes("reordered-msd") ? systems.indexOf("reordered-msd") : systems.length - 1;
for (const id of ["search", "sort", "system"]) {
  byId(id).addEventListener("input", () => { shown = PAGE; render(); });
}
byId("more").addEventListener("click", () => { shown += 4 * PAGE; render(); });
render();
