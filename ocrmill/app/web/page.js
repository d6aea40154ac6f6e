// One page: its picture with boxes, beside its text. Each box and its text light up together.
import { duration, html, note, svg } from "./dom.js";

export function pageView(page, preview, mathml) {
  const boxes = svg("svg", { viewBox: `0 0 ${page.width} ${page.height}`, preserveAspectRatio: "none", "aria-hidden": true });
  const text = html("div", { class: "text" }, page.error && note(page.error.message, "error"));
  text.append(...[...new Set(page.warnings.map((warning) => warning.message))].map((message) => note(message)));
  if (page.status === "blank") text.append(html("small", {}, "This page is blank."));
  for (const block of page.blocks) {
    const view = html("div", { class: "block", "data-label": block.label, tabindex: 0, dir: block.direction ?? "ltr" }, ...content(block, mathml));
    text.append(view);
    if (block.polygon) boxes.append(linked(svg("polygon", { points: block.polygon.join(" ") }), view));
  }
  const sheet = preview && html("div", { class: "sheet" }, html("img", { src: preview, alt: `Page ${page.number}` }), boxes);
  return html("section", { class: "page" }, html("small", {}, facts(page)), sheet, text);
}

function facts({ number, status, engine, confidence, timing }) {
  return [
    `Page ${number}`,
    status.replace("_", " "),
    engine.replace("_", " "),
    confidence && `${Math.round(confidence * 100)}% sure`,
    `waited ${duration(timing.queue_ms)}, read in ${duration(timing.process_ms)}`,
    `batch ${timing.batch_id}, size ${timing.batch_size}`,
  ].filter(Boolean).join(" · ");
}

function linked(box, view) {
  const light = (on) => () => [box, view].forEach((element) => element.classList.toggle("lit", on));
  for (const element of [box, view]) {
    for (const event of ["pointerenter", "focus"]) element.addEventListener(event, light(true));
    for (const event of ["pointerleave", "blur"]) element.addEventListener(event, light(false));
  }
  box.addEventListener("click", () => view.focus());
  return box;
}

function content(block, mathml) {
  const formulas = (block.formulas ?? []).filter((formula) => mathml[formula]).sort((a, b) => b.length - a.length);
  if (!block.cells) return withMath(block.text || "(picture)", formulas, mathml);
  const table = html("table");
  const taken = new Set();
  for (const cell of block.cells) {
    while (table.rows.length <= cell.row) table.insertRow();
    for (let column = 0; column < cell.column; column++) {
      if (!taken.has(`${cell.row} ${column}`)) table.rows[cell.row].insertCell();
      taken.add(`${cell.row} ${column}`);
    }
    for (let down = 0; down < cell.row_span; down++) {
      for (let across = 0; across < cell.column_span; across++) taken.add(`${cell.row + down} ${cell.column + across}`);
    }
    table.rows[cell.row].append(html("td", { rowspan: cell.row_span, colspan: cell.column_span }, ...withMath(cell.text, formulas, mathml)));
  }
  return [table];
}

function withMath(text, [formula, ...others], mathml) {
  if (!formula) return [text];
  // The server has cut the MathML down to a list of harmless tags.
  const math = () => new DOMParser().parseFromString(mathml[formula], "text/html").querySelector("math") ?? formula;
  return text.split(formula).flatMap((part, index) => [...(index ? [math()] : []), ...withMath(part, others, mathml)]);
}
