// One job, opened: follows its pages as they end, also across a restart of the server.
import { html, pause } from "./dom.js";
import { submit } from "./intake.js";
import { JobSummary } from "./job.js";
import { describeOptions, readAgainForm } from "./options.js";
import { attempt, showLasting } from "./problem.js";
import { ask, blobOf, call, callForJson, form, jobPasswords, jsonLines, passwordHeader } from "./server.js";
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
      const job = await ask(this.#path);
      if (!this.#files) this.#build(job, await callForJson(`${this.#path}/files`));
      this.#summary.update(job);
      this.#viewer.total = job.pages_total;
      this.element.classList.remove("gone");
      showLasting(this.#lasting, null);
      // A job that has ended may be retried, here or elsewhere.
      if (!this.#isFollowing && (job.status !== "done" || job.finished_at !== this.#followedTo)) this.#follow(job);
    } catch (error) {
      this.element.classList.toggle("gone", error.code === "not_found");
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

  #source() {
    const pathOf = ({ file_index, number }) => `${this.#path}/files/${file_index}/pages/${number}`;
    let drawing = new AbortController();
    return {
      page: (entry) => callForJson(pathOf(entry)),
      picture: async (entry, password) => {
        drawing.abort(); // Pages that were only leafed past need no picture.
        drawing = new AbortController();
        return blobOf(
          await call(`${pathOf(entry)}/picture`, {
            headers: passwordHeader(this.#passwordOf(entry.file_index, password)),
            signal: drawing.signal,
          }),
        );
      },
      correct: async (entry, correction) => {
        const page = await callForJson(pathOf(entry), { method: "PATCH", body: form(correction) });
        this.refresh();
        return page;
      },
      mend: (first) =>
        attempt(this.#problem, (password = first) =>
          this.#summary.retry(password && this.#passwordOf(this.#shown.file_index, password)),
        ),
      onShow: (entry, isSettled) => {
        this.#shown = entry;
        if (isSettled && location.hash.startsWith(`#${this.#path}`))
          history.replaceState(null, "", `#${this.#path}/${entry.file_index + 1}/${entry.number}`);
      },
    };
  }

  // Remembers the password if one is given. A file that has none of its own is tried with the job's latest.
  #passwordOf(index, given) {
    for (const key of given ? [`${this.id} ${index}`, this.id] : []) jobPasswords.set(key, given);
    return jobPasswords.get(`${this.id} ${index}`) ?? jobPasswords.get(this.id);
  }

  async #readAgain(index, fields) {
    const { name, has_highres } = this.#files[index];
    const fetched = async (query) => [
      new File([await blobOf(await call(`${this.#path}/files/${index}${query}`))], name),
    ];
    this.#problem.replaceChildren(html("p", { class: "about soft", role: "status" }, "Fetching the file…"));
    submit(
      await fetched(""),
      { ...fields, password: this.#passwordOf(index) },
      has_highres ? await fetched("?highres=true") : [],
    );
    this.#problem.replaceChildren();
  }
}
