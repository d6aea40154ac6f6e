// One job, opened: follows its pages as they end, also across a restart of the server.
import { html, pause } from "./dom.js";
import { submit } from "./intake.js";
import { JobSummary } from "./job.js";
import { describeOptions, readAgainForm } from "./options.js";
import { attempt, showLasting } from "./problem.js";
import { ask, blobOf, call, callForJson, jsonLines, passwordHeader, passwordsOf, saveEdit } from "./server.js";
import { Viewer } from "./viewer.js";

const RECONNECT_MS = 1000;

export class JobReview {
  #path;
  #wanted;
  #summary;
  #viewer;
  #files;
  #shown;
  #followedTo;
  #comparedWith;
  #edits = 0; // This counts both the start and the end of each.
  #passwords = new Map(); // These are by the index of the file that they opened.
  #cursor = 0;
  #isFollowing = false;
  #abort = new AbortController();
  #lasting = html("div", { class: "lasting" });
  #problem = html("div");
  #waiting = html("p", { class: "about soft" }, "No page has been read yet.");

  // `wanted` is the page to open at.
  constructor(id, wanted) {
    [this.id, this.#path, this.#wanted] = [id, `jobs/${id}`, wanted];
    this.element = html("article", { class: "card document" }, this.#lasting);
  }

  get hasDraft() {
    return Boolean(this.#viewer?.hasDraft);
  }

  goTo(wanted) {
    this.#wanted = wanted;
    this.#viewer?.goTo(wanted);
  }

  close() {
    this.#abort.abort();
    this.#viewer?.close();
  }

  async refresh() {
    try {
      const edits = this.#edits;
      const job = await ask(this.#path);
      if (!this.#files) this.#build(job, await callForJson(`${this.#path}/files`));
      this.#summary.update(job);
      this.#viewer.total = job.pages_total;
      this.element.classList.remove("gone");
      showLasting(this.#lasting, null);
      // A job that has ended may be retried, here or elsewhere.
      if (!this.#isFollowing && (job.status !== "done" || job.finished_at !== this.#followedTo)) this.#follow(job);
      else if (!this.#isFollowing && edits === this.#edits && edits % 2 === 0) await this.#compare(job);
    } catch (error) {
      if (error.name === "AbortError") return;
      this.element.classList.toggle("gone", ["not_found", "wrong_server", "unauthorized"].includes(error.code));
      showLasting(this.#lasting, error, () => this.refresh());
    }
  }

  #build(job, { fields, files }) {
    if (this.#files) return;
    this.#files = files;
    this.#summary = new JobSummary(
      job,
      (change) => (change === "deleted" ? (location.hash = "jobs") : this.refresh()),
      fields.with_bboxes,
    );
    const wanted = this.#wanted ?? { file_index: 0, number: parseInt(fields.pages) || 1 }; // Pages end in any order.
    this.#viewer = new Viewer(this.#source(), this.#summary.downloads.element, wanted);
    this.#viewer.element.hidden = true;
    this.#summary.beforeDownload = () => this.#viewer.saveDraft();
    const again = readAgainForm(fields, (chosen) =>
      attempt(this.#problem, () => this.#readAgain(this.#shown?.file_index ?? 0, chosen)),
    );
    again.append(
      html("small", {}, "The file that is shown is read anew. This job stays as it is, with its corrections."),
    );
    const about = describeOptions(fields).join(" · ");
    this.element.prepend(this.#summary.element);
    this.element.append(
      html("div", { class: "about" }, about && html("small", {}, about), again),
      this.#problem,
      this.#waiting,
      this.#viewer.element,
    );
  }

  async #follow({ finished_at }) {
    this.#isFollowing = true;
    try {
      const response = await call(`${this.#path}/pages?blocks=false&after=${this.#cursor}`, {
        signal: this.#abort.signal,
      });
      let isWhole = true;
      for await (const lines of jsonLines(response)) {
        const pages = lines.filter((line) => line.cursor);
        isWhole = pages.length === lines.length;
        if (!pages.length) continue;
        this.#cursor = pages.at(-1).cursor;
        const isFirst = this.#viewer.element.hidden;
        [this.#waiting.hidden, this.#viewer.element.hidden] = [true, false];
        if (isFirst && !document.activeElement.matches("input, select"))
          this.#viewer.element.focus({ preventScroll: true });
        this.#viewer.add(pages);
      }
      if (isWhole) this.#followedTo = finished_at;
    } catch (error) {
      if (!error.code && error.name !== "AbortError") throw error;
      await pause(RECONNECT_MS); // The next refresh says what is wrong, or follows again from the cursor.
    } finally {
      this.#isFollowing = false;
    }
  }

  // Fetches all pages anew if the job's counts differ: a retry has removed a page, or someone else has reviewed one.
  async #compare({ finished_at, pages_done, doubts_left, pages_checked }) {
    const [counts, edits, pages] = [[pages_done, doubts_left, pages_checked].join(), this.#edits, []];
    if (counts === this.#viewer.counts || this.#comparedWith === `${finished_at} ${counts}`) return;
    this.#isFollowing = true;
    try {
      const response = await call(`${this.#path}/pages?blocks=false`, { signal: this.#abort.signal });
      for await (const lines of jsonLines(response)) pages.push(...lines);
    } finally {
      this.#isFollowing = false;
    }
    if (edits !== this.#edits || !pages.every((page) => page.cursor)) return;
    this.#comparedWith = `${finished_at} ${counts}`;
    this.#viewer.add(pages, true);
  }

  #source() {
    const pathOf = ({ file_index, number }) => `${this.#path}/files/${file_index}/pages/${number}`;
    let drawing = new AbortController();
    return {
      page: (entry) => callForJson(pathOf(entry)),
      picture: async (entry, password) => {
        drawing.abort(); // Pages that were only leafed past need no picture.
        drawing = new AbortController();
        return this.#unlocked(entry.file_index, `${pathOf(entry)}/picture`, password, drawing.signal);
      },
      explain: (entry, password) => this.#unlocked(entry.file_index, `${pathOf(entry)}/explanation`, password),
      correct: async (entry, edit) => {
        this.#edits++;
        try {
          return await saveEdit(pathOf(entry), "PATCH", edit);
        } finally {
          this.#edits++;
        }
      },
      mend: (first) => attempt(this.#problem, (password = first) => this.#summary.retry(password)),
      onShow: (entry, isSettled) => {
        this.#shown = entry;
        if (isSettled && location.hash.startsWith(`#${this.#path}`))
          history.replaceState(null, "", `#${this.#path}/${entry.file_index + 1}/${entry.number}`);
      },
    };
  }

  // Fetches something of a file that may be locked, with each password that the job was given until one fits.
  async #unlocked(index, path, given, signal) {
    const known = given ? [given] : [this.#passwords.get(index), ...passwordsOf(this.id)];
    const candidates = [...new Set(known.filter(Boolean))];
    for (const password of candidates.length ? candidates : [undefined]) {
      try {
        const blob = await blobOf(await call(path, { headers: passwordHeader(password), signal }));
        this.#passwords.set(index, password);
        passwordsOf(this.id, given);
        return blob;
      } catch (error) {
        if (error.code !== "password_required" || password === candidates.at(-1)) throw error;
      }
    }
  }

  async #readAgain(index, fields) {
    const { name, has_highres } = this.#files[index];
    const fetched = async (query) => [
      new File([await blobOf(await call(`${this.#path}/files/${index}${query}`))], name),
    ];
    this.#problem.replaceChildren(html("p", { class: "about soft", role: "status" }, "Fetching the file…"));
    submit(
      await fetched(""),
      { ...fields, password: this.#passwords.get(index) ?? passwordsOf(this.id)[0] },
      has_highres ? await fetched("?highres=true") : [],
    );
    this.#problem.replaceChildren();
  }
}
