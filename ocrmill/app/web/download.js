// Chooses a format and its options, and copies or saves a result.
import { button, html, megabytes, note, setText, withHelp } from "./dom.js";
import { attempt, problem } from "./problem.js";
import { blobOf, Failure } from "./server.js";

const FORMATS = {
  txt: "Text",
  md: "Markdown",
  json: "JSON",
  xlsx: "Tables (Excel)",
  hocr: "hOCR",
  alto: "ALTO",
  pdf: "Searchable PDF",
  chunks: "Chunks",
};
const TICKS = { md: { page_markers: "Page markers", figures: "Figures" }, pdf: { pdfa: "PDF/A", upright: "Upright" } };
const HELP = {
  txt: "Plain text, with a form feed between pages.",
  md: "Text with its headings, lists and tables.",
  json: "Everything that was read, with places and confidences.",
  xlsx: "A sheet for each table.",
  hocr: "Words with their places, as HTML.",
  alto: "Words with their places, as libraries keep them.",
  pdf: "The original, with text that can be searched and copied.",
  chunks: "Pieces of text for a search index.",
  page_markers: "Marks where each page begins.",
  figures: "Includes the pictures.",
  pdfa: "For long-term archives.",
  upright: "Turns sideways pages.",
  split: "For zips, mail and stacks.",
  chunk_size: "The most in one piece.",
};
const NEED_BOXES = ["hocr", "alto", "pdf", "figures"];
const BINARY = ["pdf", "xlsx"];
const WARNINGS = {
  signature_removed: "A signed PDF had to be changed, so its copy has no signature. Keep the original as the proof.",
  annotations_removed: "PDF/A allows no hidden annotations, so they were left out.",
  metadata_removed: "Some of the original's metadata is not allowed in PDF/A, and was left out.",
  original_text_kept:
    "A corrected page has text of its own, which the PDF keeps as it is. The correction is added to it, unseen.",
  earlier_layer_kept:
    "A page was searchable already, and its new reading may be worse. The PDF keeps the earlier text.",
  layers_shown: "The PDF shows the layers that its original has switched off.",
  structure_removed: "The PDF lacks the tags, bookmarks or attached files of its original.",
  table_cut: "A table was cut to Excel's limits. The JSON has all of it.",
  pages_missing: "Some pages could not be read, or only in part, so the download lacks their text.",
  file_without_result: "Some files gave no such result. For each, an .error file in the zip says why.",
};

const tick = ([name, label]) =>
  withHelp(html("label", {}, html("input", { name, type: "checkbox" }), ` ${label}`), HELP[name]);

// `fetch` takes the fields, a signal and perhaps a password, and gives the server's response.
export function downloadBar({ fetch, hasBoxes = true, mayCopy = true, onSaved = () => {} }) {
  const isOffered = ([name]) => hasBoxes || !NEED_BOXES.includes(name);
  const choices = Object.entries(FORMATS)
    .filter(isOffered)
    .map(([value, name]) => html("option", { value }, name));
  const format = html("select", { "aria-label": "Format", onchange: showOptions }, ...choices);
  const [options, notes, state] = [html("span", { class: "row" }), html("div", { class: "wide" }), html("small")];
  const chooser = withHelp(format, "");
  const split = tick(["split", "A file for each part"]);
  const copy = button("Copy", () => running.hidden && attempt(notes, copyResult), { hidden: !mayCopy });
  const save = button("Download", () => running.hidden && attempt(notes, saveResult), { class: "primary" });
  const bar = html("progress", { "aria-label": "Download" });
  let [isReady, abort] = [false, null];
  const running = html(
    "span",
    { class: "row", hidden: true },
    bar,
    state,
    button("Cancel", () => abort.abort()),
  );

  function showOptions() {
    const ticks = Object.entries(TICKS[format.value] ?? {}).filter(isOffered);
    chooser.lastChild.textContent = HELP[format.value];
    options.replaceChildren(...ticks.map(tick), split);
    if (format.value === "chunks")
      options.append(
        withHelp(
          html("label", {}, "Characters ", html("input", { name: "chunk_size", type: "number", value: 2000, min: 50 })),
          HELP.chunk_size,
        ),
      );
    enable(isReady);
  }

  function enable(isNowReady) {
    isReady = isNowReady;
    save.disabled = !isReady;
    for (const each of [save, copy]) each.ariaDisabled = running.hidden ? null : "true"; // It keeps the focus.
    copy.disabled = save.disabled || BINARY.includes(format.value);
  }

  function showProgress(loaded, total) {
    if (total) bar.value = loaded / total;
    setText(state, total ? `${megabytes(loaded)} of ${megabytes(total)}` : megabytes(loaded));
  }

  // Gives nothing if a zip lacks locked files, unless it may.
  async function result(password, { mayLackLocked, ...changes } = {}) {
    const inputs = [...options.querySelectorAll("input")];
    const fields = Object.fromEntries(
      inputs.map((input) => [input.name, input.type === "checkbox" ? input.checked : input.value]),
    );
    [abort, running.hidden, state.textContent] = [new AbortController(), false, "Preparing…"];
    bar.removeAttribute("value");
    enable(isReady);
    try {
      const response = await fetch({ format: format.value, ...fields, ...changes }, abort.signal, password);
      const blob = await blobOf(response, showProgress);
      const codes = (response.headers.get("X-OCR-Warnings") ?? "").split(",");
      if (codes.includes("password_required") && !mayLackLocked) return askForPassword();
      if (["partial", "failed"].includes(response.headers.get("X-OCR-Status"))) codes.push("pages_missing");
      notes.append(...codes.filter((code) => WARNINGS[code]).map((code) => note(WARNINGS[code], "warning")));
      return [blob, decodeURIComponent(/UTF-8''(.*)/.exec(response.headers.get("Content-Disposition"))[1])];
    } finally {
      if (running.contains(document.activeElement)) save.focus();
      running.hidden = true;
      enable(isReady);
    }
  }

  function askForPassword() {
    const anyway = button("Download without it", () => attempt(notes, () => saveResult(null, { mayLackLocked: true })));
    const locked = { code: "password_required", message: "", file: "One of the files" };
    notes.append(problem(locked, (given) => attempt(notes, saveResult, given), anyway));
  }

  async function saveResult(password, changes) {
    const [blob, download] = (await result(password, changes)) ?? [];
    if (!blob) return;
    const href = URL.createObjectURL(blob);
    html("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    onSaved();
  }

  async function copyResult(password) {
    if (!navigator.clipboard)
      throw new Failure("not_supported", "The browser allows copying only over HTTPS or on localhost. Use Download.");
    await navigator.clipboard.writeText(await (await result(password, { split: false }))[0].text());
    onSaved();
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  }

  showOptions();
  return { element: html("div", { class: "row downloads" }, chooser, options, copy, save, running, notes), enable };
}
