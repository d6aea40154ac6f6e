// Shows a document or a job a page at a time, so that its length costs nothing, and steps through doubts and hits.
import { button, count, html, setText } from "./dom.js";
import { PageView } from "./page.js";
import { attempt, messageOf } from "./problem.js";
import { hitsIn, patternOf } from "./search.js";

const DOUBTS = ["unread_text", "low_confidence", "invented_text", "readings_differ"];
const TYPING_MS = 200;

const order = (one, other) => one.file_index - other.file_index || one.number - other.number;

function doubtsOf({ status, error, warnings }) {
  const doubts = status === "low_confidence" ? warnings.filter((warning) => DOUBTS.includes(warning.code)) : [];
  return error
    ? [error]
    : doubts.length || status !== "low_confidence"
      ? doubts
      : [{ message: "Many words may be wrong." }];
}

// `source` has `page`, `picture` and `correct`, which each take an entry: a page that need not have its blocks.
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
  #showing = 0;
  #files = html("select", {
    "aria-label": "File",
    hidden: true,
    onchange: () => this.#go(this.#entries.find((entry) => entry.file_index === Number(this.#files.value))),
  });
  #number = html("input", { type: "number", min: 1, "aria-label": "Page number", onchange: () => this.#goToNumber() });
  #last = html("span", { class: "soft" });
  #turns = [-1, 1].map((step) =>
    button(step < 0 ? "‹" : "›", () => this.#turn(step), { "aria-label": step < 0 ? "Previous page" : "Next page" }),
  );
  #query = html("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search the text",
    oninput: () => this.#searchSoon(),
    onkeydown: (event) => this.#onSearchKey(event),
  });
  #hitCount = html("small", { role: "status" });
  #verdict = html("strong");
  #reason = html("p", { class: "reason", role: "status" });
  #place = html("div");
  #problem = html("div");
  #steps = { doubt: this.#stepper("doubt"), hit: this.#stepper("hit") };

  constructor(source, actions, wanted) {
    [this.#source, this.#wanted] = [source, wanted];
    const pager = html("div", { class: "row" }, this.#files, this.#turns[0], this.#number, this.#last, this.#turns[1]);
    const search = html("div", { class: "row" }, this.#query, this.#hitCount, this.#steps.hit);
    const review = html("div", { class: "row" }, this.#verdict, this.#steps.doubt);
    const tools = html("div", { class: "tools" }, review, pager, search, actions, this.#reason);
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
    return Boolean(this.#view?.hasDraft);
  }

  // This counts the pages that are still to come too.
  set total(total) {
    const isNew = total !== this.#total;
    this.#total = total;
    if (isNew && this.#current) this.#showCounts();
  }

  saveDraft() {
    return this.#view?.saveDraft();
  }

  goTo(wanted) {
    const entry = this.#entries.find((each) => !order(each, wanted));
    if (entry) this.#go(entry);
    else this.#wanted = wanted;
  }

  // A page that is known already has been read again.
  add(entries) {
    const known = new Map(this.#entries.map((entry) => [`${entry.file_index} ${entry.number}`, entry]));
    let isCurrentNew = false;
    for (const entry of entries) {
      const old = known.get(`${entry.file_index} ${entry.number}`);
      isCurrentNew ||= old != null && old === this.#current;
      if (old) Object.assign(old, entry, { hits: null });
      else this.#entries.push(entry);
    }
    this.#entries.sort(order);
    this.#listFiles();
    const wanted = this.#wanted && this.#entries.find((entry) => !order(entry, this.#wanted));
    if (wanted) this.#wanted = null;
    if ((wanted && !this.hasDraft) || !this.#current) this.#show(wanted ?? this.#entries[0]);
    else if (isCurrentNew && !this.hasDraft) this.#show(this.#current);
    this.#showCounts();
  }

  close() {
    this.#showing++;
    this.#view?.close();
  }

  #stepper(kind) {
    const step = (by, text) =>
      button(text, () => this.#step(kind, by), { "aria-label": `${by < 0 ? "Previous" : "Next"} ${kind}` });
    return html("span", { class: "row", hidden: true }, step(-1, "‹"), step(1, kind === "doubt" ? "Next doubt" : "›"));
  }

  #listFiles() {
    const firsts = this.#entries.filter((entry, index) => entry.file_index !== this.#entries[index - 1]?.file_index);
    firsts.forEach(({ file_index, file }, index) => {
      if (this.#files.options[index]?.value !== String(file_index))
        this.#files.add(html("option", { value: file_index }, file), index);
    });
    this.#files.hidden = firsts.length < 2;
  }

  #countOn(kind, entry) {
    if (kind === "doubt") return doubtsOf(entry).length;
    return this.#pattern ? (entry.hits ??= hitsIn(entry.text, this.#pattern).length) : 0;
  }

  // Gives how many there are in all, and before the current page.
  #tally(kind) {
    const sum = (entries) => entries.reduce((total, entry) => total + this.#countOn(kind, entry), 0);
    return [sum(this.#entries), sum(this.#entries.slice(0, this.#entries.indexOf(this.#current)))];
  }

  #showCounts() {
    const [entries, current, marked] = [this.#entries, this.#current, this.#marked];
    const doubtful = entries.filter((entry) => doubtsOf(entry).length).length;
    const need = `${doubtful.toLocaleString("en")} of ${count(entries.length, "page")} ${doubtful === 1 ? "needs" : "need"} a look`;
    const unread = this.#total - entries.length;
    setText(
      this.#verdict,
      unread > 0 ? `${need}, ${unread.toLocaleString("en")} not read yet` : doubtful ? need : "No page needs a look",
    );
    this.#verdict.className = doubtful ? "warning" : unread > 0 ? "soft" : "good";
    this.#steps.doubt.hidden = !doubtful;
    const [[doubts, doubtsBefore], [hits, hitsBefore]] = [this.#tally("doubt"), this.#tally("hit")];
    setText(
      this.#reason,
      marked?.kind === "doubt"
        ? `Doubt ${doubtsBefore + marked.index + 1} of ${doubts}: ${messageOf(doubtsOf(current)[marked.index] ?? {})}`
        : "",
    );
    setText(
      this.#hitCount,
      !this.#pattern ? "" : marked?.kind === "hit" ? `${hitsBefore + marked.index + 1} of ${hits}` : count(hits, "hit"),
    );
    this.#steps.hit.hidden = !hits;
    this.#files.value = current.file_index;
    if (document.activeElement !== this.#number) this.#number.value = current.number;
    setText(this.#last, `of ${entries.findLast((entry) => entry.file_index === current.file_index).number}`);
    // A disabled button would drop the focus.
    this.#turns.forEach((turn, end) => turn.setAttribute("aria-disabled", current === entries.at(-end)));
  }

  #turn(step) {
    this.#go(this.#entries[this.#entries.indexOf(this.#current) + step]);
  }

  #goToNumber() {
    const ofFile = this.#entries.filter((entry) => entry.file_index === this.#current.file_index);
    this.#go(ofFile.find((entry) => entry.number >= this.#number.value) ?? ofFile.at(-1));
    this.#number.value = this.#current.number;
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

  #go(entry, marked = null) {
    if (this.#view?.saving) return void this.#view.saving.then(() => this.hasDraft || this.#go(entry, marked));
    const isAnother = entry && entry !== this.#current;
    if (entry && (!isAnother || this.#view?.mayLeave() !== false)) {
      [this.#marked, this.#wanted] = [marked, null];
      if (isAnother) this.#show(entry, true);
      else this.#view?.mark(this.#pattern, marked);
    }
    this.#showCounts();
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
    attempt(this.#problem, async () => {
      const page = await this.#source.page(entry).catch((error) => {
        if (showing === this.#showing) throw error;
      });
      if (showing !== this.#showing) return;
      this.#noteText(entry, page); // It may have been corrected elsewhere.
      this.#view = new PageView({ ...page, file: entry.file }, doubtsOf(page), {
        picture: (password) => this.#source.picture(entry, password),
        correct: (correction) => this.#correct(entry, correction),
        reload: () => this.#source.page(entry),
        mend: this.#source.mend,
      });
      this.#place.replaceChildren(this.#view.element);
      this.#place.inert = false;
      if (isAsked && this.element.getBoundingClientRect().top < 0) this.element.scrollIntoView();
      if (document.activeElement === this.element) this.#view.focus();
      this.#view.mark(this.#pattern, this.#marked);
    });
  }

  async #correct(entry, correction) {
    const page = await this.#source.correct(entry, correction);
    this.#noteText(entry, page);
    return page;
  }

  #noteText(entry, { text }) {
    if (text === entry.text) return;
    Object.assign(entry, { text, hits: null });
    this.#showCounts();
  }

  #searchSoon() {
    clearTimeout(this.#typing);
    this.#typing = setTimeout(() => this.#search(), TYPING_MS);
  }

  #search() {
    clearTimeout(this.#typing);
    [this.#pattern, this.#marked, this.#typing] = [patternOf(this.#query.value), null, null];
    for (const entry of this.#entries) entry.hits = null;
    this.#step("hit", 1);
  }

  #onSearchKey({ key, shiftKey }) {
    if (key === "Enter" && this.#typing) this.#search();
    else if (key === "Enter") this.#step("hit", shiftKey ? -1 : 1);
  }

  #onKey(event) {
    if (event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = {
      ArrowLeft: () => this.#turn(-1),
      ArrowRight: () => this.#turn(1),
      n: () => this.#step("doubt", 1),
      p: () => this.#step("doubt", -1),
    }[event.key];
    if (!action || event.target.matches(".zoomed")) return;
    event.preventDefault();
    action();
  }
}
