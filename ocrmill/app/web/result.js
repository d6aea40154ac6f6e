// The result of a short upload. Its pages and their corrections are kept only in this tab.
import { downloadBar } from "./download.js";
import { blobOf, call, Failure, form, jsonLines, saveEdit, unreachable } from "./server.js";
import { markUnsaved } from "./unsaved.js";
import { Viewer } from "./viewer.js";

export class UploadResult {
  pages = [];
  total = null;
  password; // Its pages were read with this one.
  #name;
  #hasBoxes;
  #place;
  #original;
  #onChange;
  #readAgain;
  #readWith;
  #pageCount;
  #wasSaved = false;
  #viewer;
  #downloads;
  #ending = null;
  #isClosed = false;
  #corrections = { made: 0, exported: 0, saved: 0 }; // One may be made while a download is under way.

  // The viewer is added to `place` with the first page. `original` gives the files and their password, for an export.
  // `readAgain` is the remedy for a failed page, and gets the password if that page asks for one.
  constructor({ name, hasBoxes, place, original, readWith, onChange, readAgain }) {
    this.#readWith = readWith;
    this.#name = name;
    this.#hasBoxes = hasBoxes;
    this.#place = place;
    this.#original = original;
    this.#onChange = onChange;
    this.#readAgain = readAgain;
  }

  get isFinished() {
    return Boolean(this.#ending);
  }

  get hasUnsavedCorrections() {
    return this.#corrections.made > this.#corrections.saved;
  }

  // Adds the pages of a reply as they come. It gives "is long" instead if the file has more than `mostPages`.
  async receive(response, mostPages, onProgress) {
    for await (const lines of jsonLines(response)) {
      for (const { preview, pages_total, page_count, ...line } of lines) {
        if (line.done && line.error) throw new Failure(line.error.code, line.error.message);
        if (line.done) return this.finish(line);
        [this.total, this.#pageCount] = [this.total ?? pages_total, page_count];
        if (this.total > mostPages) return "is long"; // Only now is its length known.
        this.#addPage(line, preview);
      }
      onProgress(this.pages.length, this.total);
    }
    throw unreachable();
  }

  finish(ending) {
    this.#ending = ending;
    this.allowDownloads();
    this.#count({});
  }

  allowDownloads() {
    this.#downloads.enable(true);
  }

  mayLoseCorrections() {
    const hasAny = this.hasUnsavedCorrections || this.#viewer?.hasDraft;
    return !hasAny || confirm("Your corrections have not been downloaded, and will be lost. Go on?");
  }

  close() {
    this.#isClosed = true;
    markUnsaved(this, false);
    this.#viewer?.close();
  }

  #addPage(page, preview) {
    // A browser can keep a blob on its disk, and a string only in memory.
    const picture =
      preview &&
      new Blob([Uint8Array.from(atob(preview.split(",")[1]), (char) => char.charCodeAt(0))], { type: "image/jpeg" });
    const index = this.pages.push(page) - 1;
    if (!this.#viewer) {
      this.#downloads = downloadBar({
        hasBoxes: this.#hasBoxes,
        fetch: (...asked) => this.#export(...asked),
        onSaved: () => {
          this.#wasSaved = this.isFinished;
          this.#count({ saved: this.#corrections.exported });
        },
      });
      this.#viewer = new Viewer(this.#source(), this.#downloads.element);
      this.#place.append(this.#viewer.element);
    }
    this.#downloads.enable(false);
    this.#viewer.total = this.total;
    this.#viewer.add([{ ...page, file_index: 0, doubts_left: page.review.length, index, picture }]);
  }

  #source() {
    return {
      page: async ({ index }) => this.pages[index],
      picture: async ({ picture }) => picture,
      explain: async ({ number }) =>
        blobOf(
          await call("explain", {
            method: "POST",
            body: form({ ...this.#readWith, ...this.#original(), pages: number }),
          }),
        ),
      correct: async ({ index }, edit) => {
        const page = new File([JSON.stringify(this.pages[index])], "page.json");
        this.pages[index] = await saveEdit("correct", "POST", { ...edit, page });
        this.#count({ made: this.#corrections.made + 1 });
        return this.pages[index];
      },
      mend: this.#readAgain,
    };
  }

  async #export({ format, ...options }, signal) {
    await this.#viewer.saveDraft();
    this.#count({ exported: this.#corrections.made });
    const pages = this.pages.map(({ mathml, review, ...page }) => page);
    const status = this.#ending && !pages.some((page) => page.error) ? "ok" : "partial";
    const name = this.#name.split("/").at(-1) + (this.#ending ? "" : `.to-page-${pages.at(-1).number}`);
    const result = {
      schema_version: 1,
      request_id: this.#ending?.request_id ?? "",
      file: name,
      status,
      page_count: this.#pageCount,
      pages,
    };
    const original = (format === "pdf" || options.figures) && this.#original();
    const body = form({ format, ...options, ...original, result: new File([JSON.stringify(result)], "result.json") });
    return call("export", { method: "POST", body, signal });
  }

  #count(corrections) {
    if (this.#isClosed) return; // A correction or a download may end after the result is gone.
    Object.assign(this.#corrections, corrections);
    markUnsaved(this, this.hasUnsavedCorrections || !this.#wasSaved);
    this.#onChange();
  }
}
