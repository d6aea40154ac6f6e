// One doubt: its piece of the picture, enlarged, beside its text. Enter accepts it, and typing corrects it.
import { button, html, pause, setText } from "./dom.js";
import { problem } from "./problem.js";
import { markUnsaved } from "./unsaved.js";

const KEYS = "Enter accepts, typing corrects, F2 takes the line. ↓ skips, ↑ goes back, Ctrl+Z undoes, Esc stops.";

const GLANCE_MS = 250; // An Enter that comes sooner after the crop is the second half of a double press.

export const isSame = (one, other) =>
  Boolean(one && other) && one.kind === other.kind && one.text === other.text && `${one.bbox}` === `${other.bbox}`;

export class Checker {
  saving = null;
  #actions;
  #doubt;
  #was; // This is the text that the input stands for: the doubt's, or its whole line.
  #around;
  #isReady = false;
  #typedAhead = ""; // These keys came while the next doubt was on its way.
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
  #accept = button("Accept", ({ detail }) => detail > 1 || this.save(), { class: "primary" });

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

  get doubt() {
    return this.#doubt;
  }

  get hasDraft() {
    return Boolean(this.#doubt) && this.#input.value !== this.#was;
  }

  // `picture` is the promise of the crop. Until that has come, Enter accepts nothing unseen.
  show(doubt, position, around, picture) {
    setText(this.#reason, `${position}: ${doubt.reason}`);
    // A change elsewhere on the page gives the same doubt anew, and must not cost what was typed for it.
    if (doubt === this.#doubt || (this.hasDraft && isSame(doubt, this.#doubt))) {
      [this.#doubt, this.#around] = [doubt, around];
      return;
    }
    this.wait();
    [this.#doubt, this.element.hidden, this.#input.value, this.#input.readOnly] = [doubt, false, doubt.text, false];
    this.#input.placeholder = doubt.block == null ? "Type any text that is missing" : "";
    const end = doubt.start + doubt.text.length;
    const isWithin = around && around !== doubt.text;
    [this.#was, this.#around, this.#widen.hidden] = [doubt.text, around, !isWithin];
    const [before, after] = [around.slice(0, doubt.start).slice(-40), around.slice(end, end + 40)];
    this.#context.replaceChildren(...(isWithin ? [before, html("mark", {}, doubt.text), after] : []));
    this.focus();
    if (this.#typedAhead)
      this.#input.setRangeText(this.#typedAhead, this.#input.selectionStart, this.#input.selectionEnd, "end");
    this.#typedAhead = "";
    this.#onInput();
    picture.then(async (crop) => {
      if (!isSame(doubt, this.#doubt)) return;
      this.#crop.replaceChildren(crop ?? html("small", {}, "There is no picture of this."));
      await pause(GLANCE_MS);
      if (this.#crop.contains(crop ?? this.#crop.firstChild)) [this.#isReady, this.element.ariaBusy] = [true, "false"];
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
    [this.element.hidden, this.#typedAhead] = [true, ""];
  }

  // Selects what typing should replace. In a whole block, that is its first doubted word.
  focus() {
    const [word = ""] = this.#doubt?.words ?? [];
    const whole = this.#input.value.split(/(\s+)/);
    const start = whole.includes(word)
      ? whole.slice(0, whole.indexOf(word)).join("").length
      : this.#input.value.indexOf(word);
    this.#input.focus({ preventScroll: true });
    if (word && start >= 0) this.#input.setSelectionRange(start, start + word.length);
    else this.#input.select();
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
      this.#typedAhead = "";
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
    if (this.#input.readOnly && event.key.length === 1 && !event.ctrlKey && !event.metaKey)
      this.#typedAhead += event.key;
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
    const typed = this.#input.value;
    this.#input.value = this.#around.slice(0, start) + typed + this.#around.slice(start + text.length);
    [this.#was, this.#widen.hidden] = [this.#around, true];
    this.#input.focus({ preventScroll: true });
    this.#input.setSelectionRange(start, start + typed.length);
  }

  #putBack() {
    this.#input.value = this.#was;
    this.#onInput();
    this.focus();
  }
}
