// Shows a document or a job a page at a time, so that its length costs nothing, and steps through doubts and hits.
import { Checker, isSame } from "./checker.js";
import { button, count, html, note, setText } from "./dom.js";
import { PageView } from "./page.js";
import { Pager } from "./pager.js";
import { attempt } from "./problem.js";
import { hitsIn, patternOf } from "./search.js";
import { Failure } from "./server.js";

const TYPING_MS = 200;

const order = (one, other) => one.file_index - other.file_index || one.number - other.number;
const keyOf = (entry) => `${entry.file_index} ${entry.number}`;

// `source` has `page`, `picture`, `correct` and `explain`. Each takes an entry: a page that may lack its blocks.
export class Viewer {
  #source;
  #view;
  #current;
  #pattern;
  #typing;
  #wanted;
  #entries = [];
  #total = 0;
  #marked = null; // This is the doubt or the hit that was stepped to, as its kind and its index on the page.
  #settled = []; // Each has an entry, its doubt, and whether that was accepted as it stood.
  #showing = 0;
  #shown = Promise.resolve();
  #pager = new Pager((entry) => this.#go(entry));
  #checker = new Checker({
    settle: (...settlement) => this.#settle(...settlement),
    step: (by) => this.#step("doubt", by),
    undo: () => attempt(this.#problem, () => this.#undo()),
    stop: () => this.#go(this.#current),
  });
  #query = html("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search the text",
    oninput: () => this.#searchSoon(),
    onkeydown: (event) => this.#onSearchKey(event),
  });
  #hitCount = html("small", { role: "status" });
  #verdict = html("strong", { role: "status" });
  #place = html("div");
  #problem = html("div");
  #steps = { doubt: this.#stepper("doubt"), hit: this.#stepper("hit") };

  constructor(source, actions, wanted) {
    [this.#source, this.#wanted] = [source, wanted];
    const search = html("div", { class: "row" }, this.#query, this.#hitCount, this.#steps.hit);
    // The buttons come first, so that no change of the words moves them.
    const review = html("div", { class: "row" }, this.#steps.doubt, this.#verdict);
    const tools = html("div", { class: "tools" }, review, this.#pager.element, search, actions, this.#checker.element);
    this.element = html(
      "div",
      { class: "viewer", tabindex: -1, onkeydown: (event) => this.#onKey(event) },
      tools,
      this.#problem,
      this.#place,
    );
    // What is scrolled to must not end up under the tools, whose height depends on the window.
    new ResizeObserver(() => this.element.style.setProperty("--tools", `${tools.offsetHeight}px`)).observe(tools);
  }

  get hasDraft() {
    return Boolean(this.#view?.hasDraft) || this.#checker.hasDraft;
  }

  // Gives what a job's own counts should be, if this has all of its pages as they are.
  get counts() {
    const checked = this.#entries.filter((entry) => entry.checked).length;
    return [this.#entries.length, this.#tally("doubt")[0], checked].join();
  }

  // This counts the pages that are still to come too.
  set total(total) {
    const isNew = total !== this.#total;
    this.#total = total;
    if (isNew && this.#current) this.#showCounts();
  }

  async saveDraft() {
    if (this.#checker.hasDraft || this.#checker.saving) await this.#checker.save();
    await this.#view?.saveDraft();
    if (this.hasDraft)
      throw new Failure("unsaved", "The correction that you typed could not be saved. Save it or cancel it first.");
  }

  goTo(wanted) {
    const entry = this.#entries.find((each) => !order(each, wanted));
    if (entry) this.#go(entry);
    else this.#wanted = wanted;
  }

  // A page that is known already has been read again, or changed by someone else. With `areAll`, any other is gone.
  add(entries, areAll = false) {
    const known = new Map(this.#entries.map((entry) => [keyOf(entry), entry]));
    let isCurrentNew = false;
    for (const entry of entries) {
      const old = known.get(keyOf(entry));
      const isNew = ["cursor", "text", "doubts_left"].some((name) => old?.[name] !== entry[name]);
      isCurrentNew ||= isNew && old != null && old === this.#current;
      if (old) Object.assign(old, { checked: false, part: undefined }, entry, { hits: null });
      else this.#entries.push(entry);
    }
    const kept = new Set(entries.map(keyOf));
    this.#entries = this.#entries.filter((entry) => !areAll || kept.has(keyOf(entry))).sort(order);
    let wanted = this.#wanted && this.#entries.find((entry) => !order(entry, this.#wanted));
    if (wanted) this.#wanted = null;
    const isGone = this.#current && !this.#entries.includes(this.#current);
    if (isGone) wanted = this.#entries.find((entry) => order(entry, this.#current) > 0) ?? this.#entries.at(-1);
    if (isGone || !this.#current || ((wanted || isCurrentNew) && !this.hasDraft && !this.#checker.saving)) {
      this.#marked = null;
      this.#show(wanted ?? this.#current ?? this.#entries[0]);
    }
    this.#showCounts();
  }

  close() {
    this.#showing++;
    this.#checker.hide();
    this.#view?.close();
  }

  #stepper(kind) {
    const step = (by, text) =>
      button(text, () => this.#step(kind, by), { "aria-label": `${by < 0 ? "Previous" : "Next"} ${kind}` });
    return html("span", { class: "row", hidden: true }, step(-1, "‹"), step(1, kind === "doubt" ? "Next doubt" : "›"));
  }

  #countOn(kind, entry) {
    if (kind === "doubt") return entry.doubts_left;
    return this.#pattern ? (entry.hits ??= hitsIn(entry.text, this.#pattern).length) : 0;
  }

  // Gives how many there are in all, and before the current page.
  #tally(kind) {
    const sum = (entries) => entries.reduce((total, entry) => total + this.#countOn(kind, entry), 0);
    return [sum(this.#entries), sum(this.#entries.slice(0, this.#entries.indexOf(this.#current)))];
  }

  #showCounts() {
    const [entries, marked] = [this.#entries, this.#marked];
    const [[doubts, doubtsBefore], [hits, hitsBefore]] = [this.#tally("doubt"), this.#tally("hit")];
    const [doubtful, checked] = ["doubts_left", "checked"].map((name) => entries.filter((each) => each[name]).length);
    const unread = this.#total - entries.length;
    const words = [
      doubts
        ? `${count(doubts, "doubt")} on ${doubtful.toLocaleString("en")} of ${count(entries.length, "page")}`
        : "No doubts",
      checked && `${count(checked, "page")} checked`,
      unread > 0 && `${unread.toLocaleString("en")} not read yet`,
    ];
    setText(this.#verdict, words.filter(Boolean).join(", "));
    this.#verdict.className = doubts ? "warning" : unread > 0 ? "soft" : "good";
    this.#steps.doubt.hidden = !doubts;
    setText(
      this.#hitCount,
      !this.#pattern ? "" : marked?.kind === "hit" ? `${hitsBefore + marked.index + 1} of ${hits}` : count(hits, "hit"),
    );
    this.#steps.hit.hidden = !hits;
    this.#pager.show(entries, this.#current);
    this.#showDoubt(`Doubt ${doubtsBefore + marked?.index + 1} of ${doubts}`);
  }

  #showDoubt(position) {
    const isChecking = this.#marked?.kind === "doubt";
    const doubt = isChecking && this.#view?.doubts[this.#marked.index];
    if (doubt) this.#checker.show(doubt, position, this.#view.textAround(doubt), this.#view.crop(doubt));
    else if (isChecking && !this.#view) this.#checker.wait();
    else {
      const hadFocus = this.#checker.element.contains(document.activeElement);
      this.#checker.hide();
      if (hadFocus) this.element.focus({ preventScroll: true });
    }
    if (doubt) this.element.classList.add("tall");
  }

  // Goes to the next doubt or hit from where the reader is, and round at the end.
  #step(kind, by) {
    const [entries, start] = [this.#entries, this.#entries.indexOf(this.#current)];
    const index = this.#marked?.kind === kind ? this.#marked.index + by : by > 0 ? 0 : -1;
    if (index >= 0 && index < this.#countOn(kind, this.#current)) return this.#go(this.#current, { kind, index });
    for (let away = 1; away <= entries.length; away++) {
      const entry = entries.at((start + by * away) % entries.length);
      if (this.#countOn(kind, entry))
        return this.#go(entry, { kind, index: by > 0 ? 0 : this.#countOn(kind, entry) - 1 });
    }
    this.#go(this.#current);
  }

  async #settle(asked, was, text) {
    await this.#view.saveDraft();
    const [entry, index] = [this.#current, this.#marked?.index ?? 0];
    const doubt = this.#view.doubts.find((each) => isSame(each, asked)) ?? asked;
    const before = this.#view.textAround(doubt);
    this.#marked = { kind: "doubt", index, isSettling: true };
    try {
      await this.#view.apply({ doubt: doubt.id, was, text });
    } catch (error) {
      this.#marked = { kind: "doubt", index };
      if (error.code !== "text_changed") throw error;
      await this.#view.reload();
      const typed = text === was ? "" : ` What you typed, “${text}”, is not stored.`;
      return this.#problem.replaceChildren(
        note(`That doubt has been settled or changed meanwhile.${typed}`, "warning"),
      );
    }
    this.#problem.replaceChildren();
    this.#settled.push({ entry, doubt, before, isAccepted: text === was });
    this.#checker.wait();
    this.#checker.saving = null;
    // The doubts that follow have moved up by one.
    this.#marked = { kind: "doubt", index: index - 1 };
    this.#step("doubt", 1);
  }

  // Takes back what was last done at a doubt. Text that was added there is opened, to be changed or removed.
  async #undo() {
    const { entry, doubt, before, isAccepted } = this.#settled.at(-1) ?? {};
    if (!entry || !this.#mayLeave()) return;
    this.#settled.pop();
    this.#checker.wait();
    this.#go(entry, { kind: "doubt", index: -1 });
    await this.#shown;
    const { id, block, line, cell, text } = doubt;
    if (!isAccepted && block == null) {
      this.#go(entry);
      return this.#view.editAt(doubt);
    }
    try {
      if (!isAccepted) await this.#view.apply({ block, line, cell, was: this.#view.textAround(doubt), text: before });
      if (isAccepted || doubt.kind !== "word") await this.#view.apply({ doubt: id, was: text, reopen: true });
    } finally {
      const index = this.#view.doubts.findIndex((each) => isSame(each, doubt));
      this.#go(entry, index < 0 ? null : { kind: "doubt", index });
    }
  }

  #mayLeave() {
    return !this.hasDraft || confirm("The correction that you typed is not saved. Discard it?");
  }

  #mayDropDoubt() {
    if (this.#checker.hasDraft && !this.#mayLeave()) return false;
    this.#checker.wait();
    return true;
  }

  #go(entry, marked = null) {
    const saving = this.#view?.saving ?? this.#checker.saving;
    if (saving) return void saving.then(() => this.hasDraft || this.#go(entry, marked));
    const isAnother = entry && entry !== this.#current;
    if (entry && (!(isAnother || this.#checker.hasDraft) || this.#mayLeave())) {
      if (this.#checker.hasDraft) this.#checker.wait();
      [this.#marked, this.#wanted] = [marked, null];
      if (isAnother) this.#show(entry, true);
      else this.#view?.mark(this.#pattern, marked);
    }
    this.#showCounts();
    if (this.#marked?.kind === "doubt" && !this.#checker.hasDraft) this.#checker.focus();
  }

  #show(entry, isAsked = false) {
    const showing = ++this.#showing;
    this.#current = entry;
    // The old page is about to go, and the keys must still be heard.
    if (this.#place.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    this.#view?.close();
    this.#view = null;
    this.#place.inert = true; // Until the new page has come, the old one must not pass for it.
    this.#source.onShow?.(entry, !this.#wanted);
    this.#shown = attempt(this.#problem, async () => {
      const page = await this.#source.page(entry).catch((error) => {
        if (showing === this.#showing) throw error;
      });
      if (showing !== this.#showing) return;
      this.#view = new PageView(
        { ...page, file: entry.file },
        {
          picture: (password) => this.#source.picture(entry, password),
          correct: (edit) => this.#source.correct(entry, edit),
          explain: (password) => this.#source.explain(entry, password),
          mayCheck: () => !this.#checker.hasDraft || this.#mayLeave(),
          reload: () => this.#source.page(entry),
          onChange: (changed) => this.#onChange(entry, changed),
          mend: this.#source.mend,
        },
      );
      this.#place.replaceChildren(this.#view.element);
      this.#place.inert = false;
      if (isAsked && this.element.getBoundingClientRect().top < 0) this.element.scrollIntoView();
      if (document.activeElement === this.element) this.#view.focus();
      this.#onChange(entry, page); // It may have been corrected elsewhere.
    });
  }

  #onChange(entry, { text, review, checked, error }) {
    Object.assign(entry, { text, hits: null, doubts_left: review.length, checked, error });
    if (entry !== this.#current || this.#marked?.isSettling) return;
    // The doubt that is shown stays, wherever it now is in the list.
    const moved = this.#marked?.kind === "doubt" ? review.findIndex((each) => isSame(each, this.#checker.doubt)) : -1;
    if (moved >= 0) this.#marked = { kind: "doubt", index: moved };
    const left = this.#marked ? this.#countOn(this.#marked.kind, entry) : 0;
    if (this.#marked?.index >= left) this.#marked = left ? { ...this.#marked, index: left - 1 } : null;
    this.#view.mark(this.#pattern, this.#marked);
    this.#showCounts();
  }

  #searchSoon() {
    clearTimeout(this.#typing);
    this.#typing = setTimeout(() => this.#search(), TYPING_MS);
  }

  #search() {
    clearTimeout(this.#typing);
    this.#typing = null;
    if (!this.#mayDropDoubt()) return;
    [this.#pattern, this.#marked] = [patternOf(this.#query.value), null];
    for (const entry of this.#entries) entry.hits = null;
    this.#step("hit", 1);
  }

  #onSearchKey({ key, shiftKey }) {
    if (key === "Enter" && this.#typing) this.#search();
    else if (key === "Enter") this.#step("hit", shiftKey ? -1 : 1);
  }

  #onKey(event) {
    if (event.target.matches("input, select, textarea") || event.altKey) return;
    const plain = {
      ArrowLeft: () => this.#pager.turn(-1),
      ArrowRight: () => this.#pager.turn(1),
      n: () => this.#step("doubt", 1),
      p: () => this.#step("doubt", -1),
    };
    const withControl = {
      Enter: () => this.#view?.toggleChecked(),
      z: () => attempt(this.#problem, () => this.#undo()),
    };
    const action = (event.ctrlKey || event.metaKey ? withControl : plain)[event.key];
    if (!action || event.target.matches(".zoomed")) return;
    event.preventDefault();
    action();
  }
}
