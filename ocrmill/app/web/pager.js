// Chooses a file, a part and a page. The list of files says which of them are doubtful, failed or checked.
import { button, count, html, setText } from "./dom.js";

function stateOf(entries) {
  const failed = entries.filter((entry) => entry.error).length;
  const doubts = entries.reduce((sum, entry) => sum + entry.doubts_left, 0);
  const words = [
    failed && "failed",
    doubts ? count(doubts, "doubt") : entries.some((each) => each.checked) && "checked",
  ];
  return words.filter(Boolean).join(", ");
}

// Gives each run of entries that have the same key an option, and returns the runs.
function list(select, entries, keyOf, nameOf) {
  const runs = [];
  entries.forEach((entry, index) => {
    if (!index || keyOf(entry) !== keyOf(entries[index - 1])) runs.push([]);
    runs.at(-1).push(entry);
  });
  while (select.length > runs.length) select.remove(runs.length);
  runs.forEach((run, index) => {
    if (index === select.length) select.append(html("option"));
    const state = stateOf(run);
    setText(select.options[index], state ? `(${state}) ${nameOf(run[0])}` : nameOf(run[0]));
  });
  select.hidden = runs.length < 2;
  return runs;
}

export class Pager {
  #runs = { file: [], part: [] };
  #lists = { file: this.#list("file", "File"), part: this.#list("part", "Part of the file") };
  #go;
  #entries = [];
  #current;
  #number = html("input", { type: "number", min: 1, "aria-label": "Page number", onchange: () => this.#goToNumber() });
  #last = html("span", { class: "soft" });
  #turns = [-1, 1].map((step) =>
    button(step < 0 ? "‹" : "›", () => this.turn(step), { "aria-label": step < 0 ? "Previous page" : "Next page" }),
  );

  constructor(go) {
    this.#go = go;
    const [{ file, part }, [back, on]] = [this.#lists, this.#turns];
    this.element = html("div", { class: "row pager" }, file, part, back, this.#number, this.#last, on);
  }

  show(entries, current) {
    [this.#entries, this.#current] = [entries, current];
    this.#runs.file = list(
      this.#lists.file,
      entries,
      (entry) => entry.file_index,
      (entry) => entry.file ?? "",
    );
    const ofFile = this.#ofFile();
    this.#runs.part = list(
      this.#lists.part,
      ofFile,
      (entry) => entry.part,
      (entry) => entry.part ?? "",
    );
    for (const kind of ["file", "part"])
      this.#lists[kind].selectedIndex = this.#runs[kind].findIndex((run) => run.includes(current));
    if (document.activeElement !== this.#number) this.#number.value = current.number;
    setText(this.#last, `of ${ofFile.at(-1).number}`);
    // A disabled button would drop the focus.
    this.#turns.forEach((turn, end) => turn.setAttribute("aria-disabled", current === entries.at(-end)));
  }

  turn(step) {
    this.#go(this.#entries[this.#entries.indexOf(this.#current) + step]);
  }

  #list(kind, label) {
    const onchange = ({ target }) => this.#go(this.#runs[kind][target.selectedIndex][0]);
    return html("select", { "aria-label": label, hidden: true, onchange });
  }

  #ofFile() {
    return this.#runs.file.find((run) => run[0].file_index === this.#current.file_index);
  }

  #goToNumber() {
    this.#go(this.#ofFile().find((entry) => entry.number >= this.#number.value) ?? this.#ofFile().at(-1));
    this.#number.value = this.#current.number;
  }
}
