// Wires the page up: files in, and the two views.
import { refreshBatcher } from "./batcher.js";
import { DocumentCard } from "./document.js";
import { byId } from "./dom.js";

const AT_ONCE = 4; // browsers allow six connections, and downloads need some too
const waiting = [];
let reading = 0;

function chosenOptions() {
  const { pages, recognize_math, password, with_bboxes, skip_text_detection, ignore_layer } = byId("options").elements;
  return {
    pages: pages.value.trim(),
    recognize_math: recognize_math.value,
    password: password.value,
    with_bboxes: with_bboxes.checked,
    skip_text_detection: skip_text_detection.checked,
    text_layer: ignore_layer.checked ? "never" : "",
  };
}

function add(files) {
  const cards = [...files].map((file) => new DocumentCard(file, chosenOptions()));
  if (cards.length) location.hash = "read";
  byId("documents").prepend(...cards.map((card) => card.element));
  waiting.push(...cards);
  readNext();
}

function readNext() {
  while (waiting.length && reading < AT_ONCE) {
    reading++;
    waiting.shift().read().finally(() => { reading--; readNext(); });
  }
}

async function refresh() {
  const isLive = location.hash === "#batcher";
  byId("read-view").hidden = isLive;
  byId("batcher-view").hidden = !isLive;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = (link.hash === "#batcher") === isLive ? "page" : null;
  const problem = isLive && !document.hidden ? await refreshBatcher().then(() => "", (error) => error.message) : "";
  byId("problem").hidden = !problem;
  if (byId("problem").textContent !== problem) byId("problem").textContent = problem;
}

byId("files").addEventListener("change", ({ target }) => { add(target.files); target.value = ""; });
addEventListener("paste", (event) => add(event.clipboardData.files));
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", name === "dragover");
    if (name === "drop") add(event.dataTransfer.files);
  });
}
byId("key").value = sessionStorage.getItem("key") ?? "";
byId("key").addEventListener("input", ({ target }) => sessionStorage.setItem("key", target.value));
addEventListener("hashchange", refresh);
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
