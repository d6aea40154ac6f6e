// Chooses a format and its options, and copies or saves a result.
import { button, html, megabytes, note, setText } from "./dom.js";
import { attempt } from "./problem.js";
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
const NEED_BOXES = ["hocr", "alto", "pdf", "figures"];
const BINARY = ["pdf", "xlsx"];
const WARNINGS = {
  signature_removed: "A signed PDF had to be changed, so its copy has no signature. Keep the original as the proof.",
  annotations_removed: "PDF/A allows no hidden annotations, so they were left out.",
  metadata_removed: "Some of the original's metadata is not allowed in PDF/A, and was left out.",
  original_text_kept:
    "A corrected page has text of its own, which the PDF keeps as it is. The correction is added to it, unseen.",
  earlier_layer_kept: "A page was searchable already, and its new reading may be worse. The PDF keeps the earlier text.",
  layers_shown: "The PDF shows the layers that its original has switched off.",
  table_cut: "A table was cut to Excel's limits. The JSON has all of it.",
  file_without_result: "Some files gave no such result. For each, an .error file in the zip says why.",
};

const tick = ([name, label]) => html("label", {}, html("input", { name, type: "checkbox" }), ` ${label}`);

// `fetch` takes the fields, a signal and perhaps a password, and gives the server's response.
export function downloadBar({ fetch, hasBoxes = true, mayCopy = true, onSaved = () => {} }) {
  const isOffered = ([name]) => hasBoxes || !NEED_BOXES.includes(name);
  const choices = Object.entries(FORMATS)
    .filter(isOffered)
    .map(([value, name]) => html("option", { value }, name));
  const format = html("select", { "aria-label": "Format", onchange: showOptions }, ...choices);
  const [options, notes, state] = [html("span", { class: "row" }), html("div", { class: "wide" }), html("small")];
  const split = tick(["split", "A file for each part"]);
  const copy = button("Copy", () => attempt(notes, copyResult), { hidden: !mayCopy });
  const save = button("Download", () => attempt(notes, saveResult), { class: "primary" });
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
    options.replaceChildren(...ticks.map(tick), split);
    if (format.value === "chunks")
      options.append(
        html("label", {}, "Characters ", html("input", { name: "chunk_size", type: "number", value: 2000, min: 50 })),
      );
    enable(isReady);
  }

  function enable(isNowReady) {
    isReady = isNowReady;
    save.disabled = !isReady || !running.hidden;
    copy.disabled = save.disabled || BINARY.includes(format.value);
  }

  function showProgress(loaded, total) {
    if (total) bar.value = loaded / total;
    setText(state, total ? `${megabytes(loaded)} of ${megabytes(total)}` : megabytes(loaded));
  }

  async function result(password, changes = {}) {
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
      notes.append(
        ...(response.headers.get("X-OCR-Warnings") ?? "")
          .split(",")
          .filter((code) => WARNINGS[code])
          .map((code) => note(WARNINGS[code], "warning")),
      );
      return [blob, decodeURIComponent(/UTF-8''(.*)/.exec(response.headers.get("Content-Disposition"))[1])];
    } finally {
      running.hidden = true;
      enable(isReady);
    }
  }

  async function saveResult(password) {
    const [blob, download] = await result(password);
    const href = URL.createObjectURL(blob);
    html("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    onSaved();
  }

  async function copyResult(password) {
    if (!navigator.clipboard)
      throw new Failure("not_supported", "The browser allows copying only over HTTPS or on localhost. Use Download.");
    await navigator.clipboard.writeText(await (await result(password, { split: false }))[0].text());
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  }

  showOptions();
  return { element: html("div", { class: "row downloads" }, format, options, copy, save, running, notes), enable };
}
