// A page's text as headings, lists, tables and math. Each part that can be corrected is an element of its own.
import { html } from "./dom.js";
import { hitsIn } from "./search.js";

const UNSURE = 0.85;
const MARKER = /^\s*([^\p{L}\p{N}\s]|\(?[\p{L}\p{N}]{1,4}[.)]\s|o\s)/u; // A model leaves an item's bullet out of its text.

export const isWithin = (inner, outer) =>
  Boolean(inner && outer) &&
  [0, 1].every((axis) => {
    const middle = (inner[axis] + inner[axis + 2]) / 2;
    return outer[axis] <= middle && middle <= outer[axis + 2];
  });

export class PageText {
  parts = [];
  elements = [];
  #mathml;

  constructor({ blocks, mathml }) {
    this.#mathml = mathml;
    blocks.forEach((block, index) => {
      const element = block.cells ? this.#table(block, index) : this.#paragraph(block, index);
      element.classList.add("block");
      Object.assign(element, { dir: block.direction ?? "ltr" }).dataset.label = block.label;
      if (element.tagName !== "LI") return this.elements.push(element);
      if (this.elements.at(-1)?.tagName !== "UL") this.elements.push(html("ul"));
      element.classList.toggle("marked", MARKER.test(block.text));
      element.style.setProperty("--depth", (block.level ?? 1) - 1);
      this.elements.at(-1).append(element);
    });
    this.mark(null, -1);
  }

  // Marks the hits in the text, and returns their places on the page.
  mark(pattern, current) {
    const hits = pattern ? hitsIn(this.parts.map((part) => part.before + part.text).join(""), pattern) : [];
    const places = [];
    let offset = 0;
    for (const part of this.parts) {
      offset += part.before.length;
      const own = hits
        .map(([start, end], index) => ({
          start: start - offset,
          end: end - offset,
          kind: index === current ? "hit current" : "hit",
        }))
        .filter(({ start, end }) => start < part.text.length && end > 0);
      for (const hit of own) {
        const words = part.words.filter((word) => word.bbox && word.start < hit.end && word.end > hit.start);
        places.push(...(words.length ? words : [part]).map(({ bbox }) => ({ bbox, isCurrent: hit.kind !== "hit" })));
      }
      const unsure = part.words
        .filter((word) => (word.confidence ?? 1) < UNSURE && !word.accepted)
        .map((word) => ({ ...word, kind: "unsure" }));
      part.element.replaceChildren(...this.#pieces(part, [...own, ...unsure]));
      offset += part.text.length;
    }
    return places;
  }

  // A doubt that is about no one part marks those at its place.
  markDoubt(own, bbox) {
    for (const part of this.parts)
      part.element.classList.toggle(
        "doubted",
        own ? part === own : isWithin(part.bbox, bbox) || isWithin(bbox, part.bbox),
      );
  }

  // Scrolls the pane, and not the window, to the current hit or doubt.
  reveal(pane) {
    const target = pane.querySelector(".current, .doubted");
    if (target)
      pane.scrollTop += target.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
  }

  #paragraph(block, index) {
    const tag = { title: "h3", heading: "h4", list_item: "li", code: "pre" }[block.label] ?? "p";
    // A formula may run over two lines, and code has its indentation only as a whole.
    const isWhole = !block.lines.length || block.formulas || block.label === "code";
    if (!block.text && !block.lines.length && block.read_as == null)
      return html("p", {}, block.description ? `Picture: ${block.description}` : "Picture");
    if (isWhole) return html(tag, {}, this.#part(block, { block: index }, block.lines, block.formulas, "\n\n"));
    return html(
      tag,
      {},
      ...block.lines.map((line, number) =>
        this.#part(line, { block: index, line: number }, [line], [], number ? "\n" : "\n\n"),
      ),
    );
  }

  // A table lists no empty cells. Here each gets a part too, so that its text can be typed.
  #table(block, index) {
    const [table, owners] = [html("table"), new Map()];
    const lastFilled = []; // A row's text has no tabs after this column.
    block.cells.forEach((cell, number) => {
      if (cell.text) lastFilled[cell.row] = Math.max(cell.column, lastFilled[cell.row] ?? 0);
      for (let row = cell.row; row < cell.row + cell.row_span; row++) {
        for (let column = cell.column; column < cell.column + cell.column_span; column++)
          owners.set(`${row} ${column}`, number);
      }
    });
    const end = (start, span) => block.cells.reduce((most, cell) => Math.max(most, cell[start] + cell[span]), 0);
    const [rows, columns] = [end("row", "row_span"), end("column", "column_span")];
    for (let row = 0; row < rows; row++) {
      const element = table.insertRow();
      let before = row ? "\n" : "\n\n";
      for (let column = 0; column < columns; column++, before += "\t") {
        const number = owners.get(`${row} ${column}`);
        const cell = block.cells[number] ?? { text: "", row, column };
        if (cell.row !== row || cell.column !== column) continue;
        const address = number == null ? { block: index, row, column, add: true } : { block: index, cell: number };
        const lines = cell.bbox ? block.lines.filter((line) => isWithin(line.bbox, cell.bbox)) : [];
        const part = this.#part(cell, address, lines, block.formulas, column > (lastFilled[row] ?? 0) ? "" : before);
        this.parts.at(-1).place = { block: index, row, column };
        element.append(html(cell.header ? "th" : "td", { rowspan: cell.row_span, colspan: cell.column_span }, part));
        before = "";
      }
    }
    return html("div", {}, table);
  }

  // `before` is what stands between it and the part before it in the page's text.
  #part({ text, bbox, polygon, read_as }, address, lines, formulas = [], before) {
    const readAs = read_as ?? null;
    const element = html("span", {
      class: `part${readAs === null ? "" : " corrected"}`,
      tabindex: -1,
      title: readAs !== null && `Corrected. It was read as: ${readAs}`,
    });
    let end = 0;
    const words = lines
      .flatMap((line) => line.words ?? [])
      .flatMap((word) => {
        const start = text.indexOf(word.text, end);
        return start < 0 ? [] : [{ ...word, start, end: (end = start + word.text.length) }];
      });
    this.parts.push({
      text,
      bbox,
      polygon,
      readAs,
      address,
      place: address,
      before,
      hasLines: Object.keys(address).length === 1,
      words,
      element,
      formulas: formulas.filter((formula) => this.#mathml[formula]),
    });
    return element;
  }

  // Cuts the text wherever a mark or a formula begins or ends.
  #pieces({ text, formulas }, marks) {
    const maths = [];
    for (const formula of formulas.toSorted((one, other) => other.length - one.length)) {
      for (let start = text.indexOf(formula); start >= 0; start = text.indexOf(formula, start + formula.length)) {
        if (!maths.some((math) => start < math.end && start + formula.length > math.start))
          maths.push({ start, end: start + formula.length, formula });
      }
    }
    const isACut = (at) => at >= 0 && at <= text.length && !maths.some(({ start, end }) => start < at && at < end);
    const cuts = [...new Set([0, text.length, ...[...marks, ...maths].flatMap(({ start, end }) => [start, end])])]
      .filter(isACut)
      .sort((one, other) => one - other);
    return cuts.slice(1).map((end, index) => {
      const start = cuts[index];
      const formula = maths.find((math) => math.start === start)?.formula;
      // The server has cut the MathML down to a list of harmless tags.
      const content =
        (formula && new DOMParser().parseFromString(this.#mathml[formula], "text/html").querySelector("math")) ||
        text.slice(start, end);
      const kinds = marks.filter((mark) => mark.start < end && mark.end > start).map((mark) => mark.kind);
      return kinds.length ? html("mark", { class: kinds.join(" ") }, content) : content;
    });
  }
}
