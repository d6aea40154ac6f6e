// Takes files in, however they come, and starts reading them.
import { byId, count, duration, note, setText } from "./dom.js";
import { chosenOptions, optionControls } from "./options.js";
import { serverSettings } from "./server.js";
import { FEW_FILES, FEW_PAGES, isLong, Submission } from "./upload.js";

const IMAGE = "png|jpe?g|jpe|jfif|tiff?|webp|hei[cf]|avif|jp[2xf]|j2k|bmp|gif";
const DOCUMENT = new RegExp(`\\.(${IMAGE}|pdf|doc[xm]?|pp[ts][xm]?|xls[xmb]?|od[tps]|rtf|eml|msg|mbox|zip)$`, "i");
const LITTER = /(^|\/)(\.|~\$|__MACOSX\/|@eaDir\/)/;
const FILES_PER_JOB = 10_000;

export function submit(files, fields, twins = []) {
  const isOneJob = fields.keep !== "never" && (files.length > FEW_FILES || isLong(files, fields));
  const size = isOneJob ? FILES_PER_JOB / (twins.length ? 2 : 1) : 1;
  const submissions = [];
  for (let start = 0; start < files.length; start += size) {
    submissions.push(
      new Submission(files.slice(start, start + size), twins.slice(start, start + size), fields, files.length <= size),
    );
  }
  location.hash = "read";
  byId("documents").prepend(...submissions.map((submission) => submission.element));
  for (const submission of submissions) submission.start();
}

function take(files, twins) {
  if (!files.length) return;
  const options = byId("options");
  submit(files, chosenOptions(options), twins);
  options.elements.pages.value = ""; // A range was meant for these files, and would cut later ones short.
}

// `found` holds pairs of a path and a file.
function takeFolder(found) {
  const documents = found.filter(([path]) => DOCUMENT.test(path) && !LITTER.test(path));
  const others = found.filter(([path]) => !DOCUMENT.test(path) && !LITTER.test(path)).map(([path]) => path);
  const leftOut = `Left out ${count(others.length, "file")} without the extension of a document: ${others.join(", ")}.`;
  byId("intake-notes").replaceChildren(
    ...(others.length ? [note(leftOut)] : []),
    ...(documents.length ? [] : [note("That folder holds no documents.")]),
  );
  documents.sort(([one], [other]) => one.localeCompare(other, "en", { numeric: true }));
  take(documents.map(([path, file]) => new File([file], path)));
}

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, found] = [entry.createReader(), []];
  // A reader gives about a hundred entries at a time, and then none.
  for (let entries; (entries = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    found.push(...(await Promise.all(entries.map(filesUnder))));
  }
  return found.flat();
}

async function onDrop({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return take([...files]);
  try {
    takeFolder((await Promise.all(entries.map(filesUnder))).flat());
  } catch (error) {
    byId("intake-notes").replaceChildren(note(`The folder cannot be read: ${error.message}`, "error"));
  }
}

export async function sayWhatIsKept() {
  const hours = (await serverSettings().catch(() => null))?.retention_hours;
  const until = hours ? `${duration(hours * 3_600_000)} after it ends` : "the server's time for that is up";
  const job = `The server keeps a job's files, text and corrections until ${until}, or until you delete it.`;
  setText(
    byId("keeping"),
    `Up to ${FEW_FILES} small files of up to ${FEW_PAGES} pages are kept only in this tab. More becomes a job. ${job}`,
  );
  setText(byId("jobs-keeping"), job);
}

export function setUpIntake() {
  byId("options").append(...optionControls());
  byId("options").addEventListener("submit", (event) => event.preventDefault());
  byId("files").addEventListener("change", ({ target }) => {
    take([...target.files]);
    target.value = "";
  });
  byId("folder").addEventListener("change", ({ target }) => {
    takeFolder([...target.files].map((file) => [file.webkitRelativePath, file]));
    target.value = "";
  });
  byId("pair-toggle").addEventListener("click", ({ target }) => {
    byId("pair").hidden = !byId("pair").hidden;
    target.setAttribute("aria-expanded", !byId("pair").hidden);
  });
  byId("pair").addEventListener("submit", (event) => {
    event.preventDefault();
    take([...event.target.elements.low.files], [...event.target.elements.high.files]);
    event.target.reset();
  });
  // Text that is copied from an office program brings a picture of itself along.
  addEventListener(
    "paste",
    ({ target, clipboardData }) =>
      target.matches?.("textarea, input:not([type=file])") || take([...clipboardData.files]),
  );
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files") || event.target.matches?.("#pair input")) return;
      event.preventDefault();
      byId("drop").classList.toggle("over", name === "dragover");
      if (name === "drop") onDrop(event.dataTransfer);
    });
  }
}
