// Wires the page up: shows the view that the address names, and keeps it fresh.
import { refreshBatcher } from "./batcher.js";
import { byId, pause } from "./dom.js";
import { sayWhatIsKept, setUpIntake } from "./intake.js";
import { refreshJobs } from "./jobs.js";
import { retryWithKey, setKey } from "./problem.js";
import { JobReview } from "./review.js";
import { ask } from "./server.js";

const [REFRESH_MS, TYPING_MS] = [1000, 300];
const ADDRESS = /^#(read|batcher|jobs)(?:\/(\w+)(?:\/(\d+)\/(\d+))?)?/;

let view, review, typing;

function route() {
  const [, name = "read", id, file, number] = ADDRESS.exec(location.hash) ?? [];
  const wanted = file && { file_index: file - 1, number: Number(number) };
  view = id ? "job" : name;
  if (wanted && id === review?.id) review.goTo(wanted);
  // An open job stays behind the other views, so that a correction which is being typed is not lost.
  if (id && id !== review?.id) {
    if (review?.hasDraft && !confirm("A correction that you typed in another job is not saved. Discard it?"))
      return location.replace(`#jobs/${review.id}`);
    review?.close();
    review = new JobReview(id, wanted);
    byId("job-view").replaceChildren(review.element);
  }
  for (const each of ["read", "jobs", "job", "batcher"]) byId(`${each}-view`).hidden = each !== view;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  sayWhatIsKept();
  refresh();
}

function onNewKey() {
  sayWhatIsKept();
  refresh();
  ask("jobs?limit=1").then(retryWithKey, () => {});
}

const refresh = () => ({ jobs: refreshJobs, job: () => review.refresh(), batcher: refreshBatcher })[view]?.();

byId("key").value = sessionStorage.getItem("key") ?? "";
byId("key").addEventListener("input", ({ target }) => {
  setKey(target.value);
  clearTimeout(typing);
  typing = setTimeout(onNewKey, TYPING_MS);
});
addEventListener("keychange", onNewKey);
setUpIntake();
addEventListener("hashchange", route);
route();
for (;;) {
  await pause(REFRESH_MS);
  if (!document.hidden) await refresh();
}
