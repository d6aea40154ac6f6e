// One doubt: its piece of the picture, enlarged, beside its text. Enter accepts it, and typing corrects it.
import { button, html, setText } from "./dom.js";
import { problem } from "./problem.js";
import { markUnsaved } from "./unsaved.js";

const KEYS = "Enter accepts, typing corrects, F2 takes the line. ↓ skips, ↑ goes back, Ctrl+Z undoes, Esc stops.";

export class Checker {
  saving = null;
  #actions;
  #doubt;
  #was; // This is the text that the input stands for: the doubt's, or its whole line.
  #around;
  #isReady = false;
  #crop = html("div", { class: "crop" });
  #reason = html("p", { class: "reason", role: "status" });
  #context = html("p", { class: "context", dir: "auto" });
  #state = html("small", {}, KEYS);
  #problem = html("div");
  #input = html("textarea", {
    "aria-label": "Text at this doubt",
    rows: 1,
    dir: "auto",
    spellcheck: "false",
    oninput: () => this.#onInput(),
    onkeydown: (event) => this.#onKey(event),
  });
  #widen = button("Whole line", () => this.#takeLine());
  #accept = button("Accept", () => this.save(), { class: "primary" });

  // `actions` has `settle`, which takes the doubt, its old text and its new, and `step`, `undo` and `stop`.
  constructor(actions) {
    this.#actions = actions;
    const buttons = [
      this.#accept,
      this.#widen,
      button("Undo", () => actions.undo()),
      button("Stop", () => actions.stop()),
    ];
    const entry = html("div", { class: "row" }, this.#input, ...buttons);
    const words = html("div", {}, this.#reason, this.#context, entry, this.#state, this.#problem);
    this.element = html("div", { class: "checker wide", hidden: true }, this.#crop, words);
  }

  get hasDraft() {
    return Boolean(this.#doubt) && this.#input.value !== this.#was;
  }

  // `picture` is the promise of the crop. Until that has come, Enter accepts nothing unseen.
  show(doubt, position, around, picture) {
    const isAnother = doubt !== this.#doubt;
    setText(this.#reason, `${position}: ${doubt.reason}`);
    if (!isAnother) return;
    this.wait();
    [this.#doubt, this.element.hidden, this.#input.value, this.#input.readOnly] = [doubt, false, doubt.text, false];
    this.#input.placeholder = doubt.block == null ? "Type any text that is missing" : "";
    const end = doubt.start + doubt.text.length;
    const isWithin = around && around !== doubt.text;
    [this.#was, this.#around, this.#widen.hidden] = [doubt.text, around, !isWithin];
    const [before, after] = [around.slice(0, doubt.start).slice(-40), around.slice(end, end + 40)];
    this.#context.replaceChildren(...(isWithin ? [before, html("mark", {}, doubt.text), after] : []));
    this.#onInput();
    this.focus();
    picture.then((crop) => {
      if (doubt !== this.#doubt) return;
      this.#crop.replaceChildren(crop ?? html("small", {}, "There is no picture of this."));
      [this.#isReady, this.element.ariaBusy] = [true, "false"];
    });
  }

  // Keeps the panel in place while the next doubt's page is fetched.
  wait() {
    [this.#doubt, this.#isReady, this.element.ariaBusy, this.#input.readOnly] = [null, false, "true", true];
    for (const part of [this.#crop, this.#problem, this.#context]) part.replaceChildren();
    this.#input.value = "";
    markUnsaved(this, false);
  }

  hide() {
    this.wait();
    this.element.hidden = true;
  }

  focus() {
    this.#input.focus({ preventScroll: true });
    this.#input.select();
  }

  save() {
    if (!this.#doubt || !(this.#isReady || this.hasDraft)) return;
    return (this.saving ??= this.#send().finally(() => (this.saving = null)));
  }

  async #send() {
    const doubt = this.#doubt;
    [this.#input.readOnly, this.element.ariaBusy] = [true, "true"];
    this.#problem.replaceChildren();
    setText(this.#state, "Saving…");
    try {
      await this.#actions.settle(doubt, this.#was, this.#input.value);
    } catch (error) {
      this.#problem.append(problem(error, error.code === "text_changed" ? null : () => this.save()));
      if (this.#doubt === doubt) [this.#input.readOnly, this.element.ariaBusy] = [false, "false"];
    } finally {
      setText(this.#state, KEYS);
    }
  }

  #onInput() {
    markUnsaved(this, this.hasDraft);
    setText(this.#accept, this.hasDraft ? "Correct" : "Accept");
  }

  #onKey(event) {
    const isOneLine = !this.#input.value.includes("\n");
    const action = {
      // A key that is held down would accept doubts unseen.
      Enter: !event.shiftKey && (() => event.repeat || this.save()),
      Escape: () => (this.hasDraft ? this.#putBack() : this.#actions.stop()),
      F2: () => this.#takeLine(),
      ArrowDown: isOneLine && (() => this.#actions.step(1)),
      ArrowUp: isOneLine && (() => this.#actions.step(-1)),
      z: (event.ctrlKey || event.metaKey) && !this.hasDraft && (() => this.#actions.undo()),
    }[event.key];
    if (!action || event.isComposing) return;
    event.preventDefault();
    if (!this.saving) action();
  }

  // A word that was split or joined cannot be mended by itself.
  #takeLine() {
    if (this.#widen.hidden || !this.#doubt || this.saving) return;
    const { start, text } = this.#doubt;
    this.#input.value = this.#around.slice(0, start) + this.#input.value + this.#around.slice(start + text.length);
    [this.#was, this.#widen.hidden] = [this.#around, true];
    this.focus();
  }

  #putBack() {
    this.#input.value = this.#was;
    this.#onInput();
    this.focus();
  }
}
