// One page: its picture beside its text. A line and its box light up together, and a click corrects the line.
import { button, count, duration, html, note, setText } from "./dom.js";
import { Editor } from "./editor.js";
import { attempt, problem, withoutFlags } from "./problem.js";
import { Failure } from "./server.js";
import { Sheet } from "./sheet.js";
import { isWithin, PageText } from "./text.js";

const HINT =
  "Click a line to correct it, or drag on the picture to add text there. " +
  "Keys: ↑ ↓ lines, Enter corrects, ← → pages, n and p doubts, Ctrl+Enter checks.";
const NOT_RETRIED = "A page that has corrections is not read again by a retry, until they are put back.";
const DOUBTS = ["unread_text", "low_confidence", "invented_text", "readings_differ"]; // The review tells of these.

export class PageView {
  #page;
  #file;
  #mayBeRetried;
  #source;
  #sheet;
  #text;
  #editor;
  #crops = new WeakMap();
  #notes = html("div");
  #problem = html("div");
  #facts = html("small");
  #check = button("", () => this.toggleChecked());
  #end = html("div");
  #pane = html("div", {
    class: "text",
    tabindex: 0,
    role: "group",
    "aria-label": `Text. ${HINT}`,
    onkeydown: (event) => this.#onKey(event),
  });

  constructor(page, source) {
    [this.#source, this.#file] = [source, page.file]; // A corrected page comes back without its file.
    this.#sheet = new Sheet(page, source.picture, (bbox) => this.#add({ bbox: bbox.join() }, bbox));
    this.#mayBeRetried = Boolean(page.error && source.mend);
    const actions = html(
      "div",
      { class: "row" },
      this.#check,
      button("Add text", () => this.#add({})),
      button("Why was it read so?", () => attempt(this.#problem, (password) => this.#explain(password)), {
        class: "link",
      }),
    );
    const side = html("div", { class: "side" }, this.#problem, this.#notes, this.#pane, this.#end);
    const facts = html("div", { class: "facts" }, this.#facts, html("small", { class: "hint" }, HINT));
    this.element = html("section", { class: "page" }, facts, actions, this.#sheet.element, side);
    this.#setPage(page);
  }

  get doubts() {
    return this.#page.review;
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

  close() {
    this.#editor?.close();
    this.#sheet.close();
  }

  focus() {
    this.#pane.focus({ preventScroll: true });
  }

  // Stores an edit, and shows the page as it then is.
  async apply(edit) {
    this.#change(await this.#source.correct({ ...edit, size: this.#page.width ? null : this.#sheet.size?.join() }));
  }

  async reload() {
    this.#change(await this.#source.reload());
  }

  toggleChecked() {
    const checked = !this.#page.checked;
    if (!this.#source.mayCheck()) return;
    attempt(this.#problem, async () => {
      await this.saveDraft();
      await this.apply({ checked });
    });
  }

  textAround(doubt) {
    return this.#partOf(doubt)?.text ?? "";
  }

  crop(doubt) {
    if (!this.#crops.has(doubt))
      this.#crops.set(
        doubt,
        this.#sheet.loaded.then(() => (doubt.bbox || doubt.kind === "page" ? this.#sheet.enlarged(doubt.bbox) : null)),
      );
    return this.#crops.get(doubt);
  }

  editAt(doubt) {
    const corrected = this.#text.parts.filter((each) => each.readAs !== null);
    const part = corrected.find((each) => isWithin(doubt.bbox, each.bbox)) ?? corrected.at(-1);
    if (part) this.#edit(this.#text.parts.indexOf(part));
  }

  mark(pattern, marked) {
    const hits = this.#text.mark(pattern, marked?.kind === "hit" ? marked.index : -1);
    const current = marked?.kind === "doubt" && this.doubts[marked.index];
    const places = this.doubts.filter((doubt) => doubt.kind !== "word" || doubt === current);
    this.#sheet.mark(
      hits,
      places.map((doubt) => ({ ...doubt, isCurrent: doubt === current })),
    );
    this.#text.markDoubt(current && this.#partOf(current), current?.bbox);
    this.#text.reveal(this.#pane);
    // A doubt has its own crop. Scrolling to it would move the buttons from under the pointer.
    if (marked?.kind !== "hit") return;
    this.#sheet.reveal();
    this.#pane.querySelector(".current")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #partOf({ block, line, cell }) {
    const isAt = (address) =>
      address.block === block && (address.line ?? null) === line && (address.cell ?? null) === cell;
    return this.#text.parts.find(({ address }) => !address.add && isAt(address));
  }

  #change(page) {
    const hadFocus = this.#pane.contains(document.activeElement);
    this.#editor?.close();
    this.#editor = null;
    this.#setPage(page);
    if (hadFocus) this.focus();
    this.#source.onChange(page);
  }

  #setPage(page) {
    [this.#page, this.#text] = [page, new PageText(page)];
    setText(this.#facts, facts({ file: this.#file, ...page }));
    setText(this.#check, page.checked ? "Checked ✓ Undo" : "Mark as checked");
    const isCorrected = this.#text.parts.some((part) => part.readAs !== null);
    const warnings = page.warnings.filter(({ code }) => !(DOUBTS.includes(code) && page.status === "low_confidence"));
    const error = page.error && { ...page.error, message: withoutFlags(page.error.message) };
    this.#notes.replaceChildren(
      ...[
        error && problem(error, !isCorrected && this.#source.mend, this.#mayBeRetried && isCorrected && NOT_RETRIED),
        ...[...new Set(warnings.map(({ message }) => withoutFlags(message)))].map((message) => note(message)),
        page.status === "blank" && html("p", { class: "soft" }, "This page is blank."),
      ].filter(Boolean),
    );
    this.#pane.replaceChildren(...this.#text.elements);
    this.#pane.hidden = !page.blocks.length;
    for (const [part, box] of this.#sheet.outline(this.#text.parts)) this.#listenTo(part, box);
  }

  #listenTo(part, box) {
    const light = (isOn) => () => [box, part.element].forEach((element) => element?.classList.toggle("lit", isOn));
    const edit = () => this.#edit(this.#text.parts.indexOf(part));
    // A box that listened for the focus would become a stop for Tab.
    part.element.addEventListener("focus", light(true));
    part.element.addEventListener("blur", light(false));
    for (const element of [box, part.element].filter(Boolean)) {
      element.addEventListener("pointerenter", light(true));
      element.addEventListener("pointerleave", light(false));
      element.addEventListener("click", () => getSelection().isCollapsed && edit());
      // The second press of a double click would take the focus from the editor that the first has opened.
      element.addEventListener("mousedown", (event) => event.detail > 1 && event.preventDefault());
    }
  }

  async #mayOpenAnother() {
    const { saving } = this;
    if (saving) await saving;
    if (saving ? this.hasDraft : this.hasDraft && !confirm("The correction that you typed is not saved. Discard it?"))
      return false;
    this.#editor?.close();
    return true;
  }

  async #edit(index) {
    if (this.#editor?.part === this.#text.parts[index] && !this.saving) return this.#editor.focus();
    if (!(await this.#mayOpenAnother())) return;
    const part = this.#text.parts[index];
    const below = async () => {
      await this.#editor.save();
      if (!this.hasDraft && this.#text.parts[index])
        this.#add(part.address, null, this.#text.parts[index].element, index + 1);
    };
    const more = part.address.line != null && button("Add a line below", below);
    this.#open(part, part.bbox, (text) => this.#save(part, text), index, more);
  }

  // `place` has the fields that tell the server where the text goes.
  async #add(place, bbox, after, index = -1) {
    if (!(await this.#mayOpenAnother())) return;
    if (!after) this.#end.replaceChildren((after = html("span")));
    const part = { text: "", readAs: null, address: place, element: after, isNew: true, hasLines: place.line == null };
    this.#open(part, bbox, (text) => this.apply({ ...place, add: true, text }), index);
  }

  #open(part, bbox, store, index, moreButton) {
    const leave = () => {
      this.#editor = null;
      (this.#text.parts[index]?.element ?? (this.#pane.hidden ? this.#check : this.#pane)).focus();
    };
    const extras = [this.#sheet.crop(bbox), this.#mayBeRetried && html("small", {}, NOT_RETRIED)];
    this.#editor = new Editor(part, extras, moreButton, store, leave);
  }

  async #save(part, text) {
    try {
      await this.apply({ ...part.address, was: part.text, text });
    } catch (error) {
      if (error.code !== "text_changed") throw error;
      const page = await this.#source.reload();
      const same = (other) => ["block", "line", "row", "column"].every((name) => other[name] === part.place[name]);
      const now = new PageText(page).parts.find((other) => same(other.place));
      // A save that gave no answer in time may have been stored all the same.
      if (now?.text === text.trim()) return this.#change(page);
      Object.assign(part, { text: now?.text ?? "", address: now?.address ?? part.address });
      throw Object.assign(error, {
        message: `Someone has changed this to “${part.text}” meanwhile. Save again to put yours in its place.`,
      });
    }
  }

  async #explain(password) {
    const tab = open(); // Only a click may open one, and the report comes later.
    tab?.document.body.append("Reading the page again, to show each step…");
    try {
      const href = URL.createObjectURL(await this.#source.explain(password));
      if (tab) tab.location = href;
      else html("a", { href, download: "explanation.html" }).click();
    } catch (error) {
      tab?.close();
      throw error;
    }
  }

  // The text is one stop for Tab, and the arrows move within it.
  #onKey(event) {
    if (event.target.closest(".editor")) return;
    const { parts } = this.#text;
    const index = parts.findIndex((part) => part.element === event.target);
    if (event.key === "Enter" && index >= 0 && !event.ctrlKey && !event.metaKey) this.#edit(index);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp")
      parts[index + (event.key === "ArrowDown" ? 1 : -1)]?.element.focus();
    else return;
    event.preventDefault();
  }
}

function facts({ file, part, number, status, checked, engine, confidence, unsure_words, barcodes = [], timing }) {
  return [
    file,
    `Page ${number}`,
    part && `part ${part}`,
    checked && "checked",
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
