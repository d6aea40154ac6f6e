// Corrects one line, cell or block, under the piece of the picture that shows it.
import { button, html } from "./dom.js";
import { problem } from "./problem.js";
import { markUnsaved } from "./unsaved.js";

export class Editor {
  #input; #element; #first;
  #problem = html("div");

  // `save` gives the corrected page. `leave` gets that page, or nothing.
  constructor(part, crop, save, leave) {
    const isBlock = Object.keys(part.address).length === 1;
    const rows = Math.min(12, part.text.split("\n").length + Math.floor(part.text.length / 60));
    this.#input = html("textarea", { "aria-label": "Corrected text", rows, dir: "auto", oninput: () => markUnsaved(this, this.hasDraft) }, part.text);
    this.#first = this.#input.value;
    const finish = (page) => {
      this.close();
      leave(page);
    };
    let isSaving = false;
    const submit = async (text = this.#input.value) => {
      if (isSaving) return;
      if (text === part.text) return finish();
      this.#input.readOnly = isSaving = true;
      this.#problem.replaceChildren();
      try {
        finish(await save(text));
      } catch (error) {
        this.#problem.append(problem(error, error.code === "text_changed" ? null : () => submit(text)));
      }
      this.#input.readOnly = isSaving = false;
    };
    this.#input.addEventListener("keydown", (event) => {
      const isEnter = event.key === "Enter" && !event.isComposing && !(isBlock && event.shiftKey);
      if (isEnter) submit();
      else if (event.key === "Escape" && !event.isComposing) finish();
      else return;
      event.preventDefault();
    });
    const undo = part.readAs !== null && button("Put back what was read", () => submit(part.readAs));
    const actions = html("div", { class: "row" }, button("Save", () => submit(), { class: "primary" }), button("Cancel", () => finish()), undo);
    this.#element = html("div", { class: isBlock ? "editor whole" : "editor" }, crop, this.#input, actions, this.#problem);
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

  close() {
    markUnsaved(this, false);
    this.#element.remove();
  }
}
