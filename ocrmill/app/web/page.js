// One page: its picture beside its text. A line and its box light up together, and a click corrects the line.
import { count, duration, html, note, setText } from "./dom.js";
import { Editor } from "./editor.js";
import { problem } from "./problem.js";
import { Failure } from "./server.js";
import { Sheet } from "./sheet.js";
import { PageText } from "./text.js";

const HINT = "Click a line to correct it. Keys: ↑ ↓ lines, Enter corrects, ← → pages, n and p doubts.";
const NOT_RETRIED = "A page that has corrections is not read again by a retry, until they are put back.";

export class PageView {
  #doubts;
  #file;
  #mayBeRetried;
  #source;
  #sheet;
  #text;
  #editor;
  #pattern;
  #error = html("div");
  #facts = html("small");
  #pane = html("div", {
    class: "text",
    tabindex: 0,
    role: "group",
    "aria-label": `Text. ${HINT}`,
    onkeydown: (event) => this.#onKey(event),
  });

  constructor(page, doubts, source) {
    [this.#doubts, this.#source, this.#sheet] = [doubts, source, new Sheet(page, source.picture)];
    this.#file = page.file; // A corrected page comes back without it.
    const messages = new Set(page.warnings.map((warning) => warning.message));
    this.#mayBeRetried = Boolean(page.error && source.mend);
    const notes = [this.#error, ...[...messages].map((message) => note(message))];
    const side = html(
      "div",
      { class: "side" },
      ...notes,
      page.status === "blank" && html("p", { class: "soft" }, "This page is blank."),
      this.#pane,
    );
    const hint = page.blocks.length > 0 && html("small", { class: "hint" }, HINT);
    this.element = html("section", { class: "page" }, this.#facts, hint, this.#sheet.element, side);
    this.#setPage(page);
  }

  get hasDraft() {
    return Boolean(this.#editor?.hasDraft);
  }

  get saving() {
    return this.#editor?.saving;
  }

  async saveDraft() {
    if (this.hasDraft || this.saving) await this.#editor.save();
    if (this.hasDraft)
      throw new Failure("unsaved", "The correction that you typed could not be saved. Save it or cancel it first.");
  }

  mayLeave() {
    return !this.hasDraft || confirm("The correction that you typed is not saved. Discard it?");
  }

  close() {
    this.#editor?.close();
    this.#sheet.close();
  }

  focus() {
    this.#pane.focus({ preventScroll: true });
  }

  mark(pattern, marked) {
    this.#pattern = pattern;
    const hits = this.#text.mark(pattern, marked?.kind === "hit" ? marked.index : -1);
    const doubts = this.#doubts.map(({ bbox }, index) => ({
      bbox,
      isCurrent: marked?.kind === "doubt" && marked.index === index,
    }));
    this.#sheet.mark(hits, doubts);
    this.#text.markDoubt(doubts.find(({ isCurrent }) => isCurrent)?.bbox);
    this.#text.reveal(this.#pane);
    this.#sheet.reveal();
  }

  #setPage(page) {
    this.#text = new PageText(page);
    setText(this.#facts, facts({ file: this.#file, ...page }));
    const isCorrected = this.#text.parts.some((part) => part.readAs !== null);
    if (page.error)
      this.#error.replaceChildren(
        problem(page.error, !isCorrected && this.#source.mend, this.#mayBeRetried && isCorrected && NOT_RETRIED),
      );
    this.#pane.replaceChildren(...this.#text.elements);
    this.#pane.hidden = !page.blocks.length;
    for (const [part, box] of this.#sheet.outline(this.#text.parts)) {
      const light = (isOn) => () => [box, part.element].forEach((element) => element?.classList.toggle("lit", isOn));
      for (const element of [box, part.element].filter(Boolean)) {
        for (const name of ["pointerenter", "focus"]) element.addEventListener(name, light(true));
        for (const name of ["pointerleave", "blur"]) element.addEventListener(name, light(false));
        element.addEventListener(
          "click",
          () => getSelection().isCollapsed && this.#edit(this.#text.parts.indexOf(part)),
        );
      }
    }
  }

  async #edit(index) {
    const { saving } = this;
    if (saving) await saving;
    if (saving ? this.hasDraft : !this.mayLeave()) return;
    this.#editor?.close();
    const part = this.#text.parts[index];
    const leave = (page) => {
      this.#editor = null;
      if (page) this.#setPage(page);
      this.mark(this.#pattern, null);
      (this.#text.parts[index]?.element ?? this.#pane).focus();
    };
    const save = (text) => this.#save(part, text);
    this.#editor = new Editor(
      part,
      [this.#sheet.crop(part.bbox), this.#mayBeRetried && html("small", {}, NOT_RETRIED)],
      save,
      leave,
    );
  }

  async #save(part, text) {
    try {
      return await this.#source.correct({ ...part.address, was: part.text, text });
    } catch (error) {
      if (error.code !== "text_changed") throw error;
      const { block, line, cell } = part.address;
      const now = (await this.#source.reload()).blocks[block];
      part.text = (now.lines[line] ?? now.cells?.[cell] ?? now).text;
      throw Object.assign(error, {
        message: `Someone has changed this to “${part.text}” meanwhile. Save again to put yours in its place.`,
      });
    }
  }

  // The text is one stop for Tab, and the arrows move within it.
  #onKey(event) {
    if (event.target.closest(".editor")) return;
    const { parts } = this.#text;
    const index = parts.findIndex((part) => part.element === event.target);
    if (event.key === "Enter" && index >= 0) this.#edit(index);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp")
      parts[index + (event.key === "ArrowDown" ? 1 : -1)]?.element.focus();
    else return;
    event.preventDefault();
  }
}

function facts({ file, part, number, status, engine, confidence, unsure_words, barcodes = [], timing }) {
  return [
    file,
    `Page ${number}`,
    part && `part ${part}`,
    status.replace("_", " "),
    engine.replace("_", " "),
    confidence && `${Math.round(confidence * 100)}% sure`,
    unsure_words && count(unsure_words, "unsure word"),
    ...barcodes.map(({ format, text }) => `${format} ${text.length > 40 ? `${text.slice(0, 40)}…` : text}`),
    timing.batch_id && `waited ${duration(timing.queue_ms)}, read in ${duration(timing.process_ms)}`,
    timing.batch_id && `batch ${timing.batch_id}, size ${timing.batch_size}`,
  ]
    .filter(Boolean)
    .join(" · ");
}
