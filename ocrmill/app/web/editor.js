// Corrects one line, cell or block, under the piece of the picture that shows it.
import { button, html } from "./dom.js";
import { problem } from "./problem.js";
import { markUnsaved } from "./unsaved.js";

export class Editor {
  saving = null; // While a correction is on its way, this is the promise of its end.
  part;
  #store;
  #leave;
  #input;
  #element;
  #first;
  #problem = html("div");
  #state = html("small", { role: "status" });

  // `store` saves a text, and `leave` is told when the editor has closed.
  constructor(part, extras, moreButton, store, leave) {
    [this.part, this.#store, this.#leave] = [part, store, leave];
    const isBlock = part.hasLines;
    const rows = Math.min(12, part.text.split("\n").length + Math.floor(part.text.length / 60));
    this.#input = html(
      "textarea",
      {
        "aria-label": part.isNew ? "Added text" : "Corrected text",
        rows,
        dir: "auto",
        oninput: () => markUnsaved(this, this.hasDraft),
      },
      part.text,
    );
    this.#first = this.#input.value;
    const putBack = () => {
      this.#input.value = part.readAs;
      this.save();
    };
    const undo = part.readAs !== null && button(part.readAs ? "Put back what was read" : "Remove this text", putBack);
    const actions = html(
      "div",
      { class: "row" },
      button("Save", () => this.save(), { class: "primary" }),
      button("Cancel", () => this.#cancel()),
      moreButton,
      undo,
      this.#state,
    );
    const onkeydown = (event) => this.#onKey(event, isBlock);
    this.#element = html(
      "div",
      { class: isBlock ? "editor whole" : "editor", onkeydown },
      ...extras,
      this.#input,
      actions,
      this.#problem,
    );
    // A cell has no room for it, so there it follows the row.
    const row = part.element.closest("tr");
    if (row) row.after((this.#element = html("tr", {}, html("td", { colspan: 1000 }, this.#element))));
    else part.element.after(this.#element);
    this.#input.focus();
    this.#element.scrollIntoView({ block: "nearest" });
  }

  get hasDraft() {
    return this.#element.isConnected && this.#input.value !== this.#first;
  }

  focus() {
    this.#input.focus();
  }

  // If it fails, the editor stays open and says why.
  save() {
    const text = this.#input.value;
    if (text === this.part.text || !(text.trim() || this.part.text)) return this.#cancel();
    return (this.saving ??= this.#send(text).finally(() => (this.saving = null)));
  }

  close() {
    markUnsaved(this, false);
    this.#element.remove();
  }

  async #send(text) {
    this.#input.readOnly = true;
    this.#problem.replaceChildren();
    this.#state.textContent = "Saving…";
    try {
      await this.#store(text);
      this.close();
      this.#leave();
    } catch (error) {
      this.#problem.append(problem(error, error.code === "text_changed" ? null : () => this.save()));
      [this.#input.readOnly, this.#state.textContent] = [false, ""];
    }
  }

  #cancel() {
    if (this.saving) return;
    this.close();
    this.#leave();
  }

  #onKey(event, isBlock) {
    if (event.isComposing) return;
    if (event.key === "Enter" && event.target === this.#input && !(isBlock && event.shiftKey)) this.save();
    else if (event.key === "Escape") this.#cancel();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
