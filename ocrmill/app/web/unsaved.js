// Warns before work is lost that only this tab has.
const holders = new Set();

export function markUnsaved(holder, isUnsaved) {
  if (isUnsaved) holders.add(holder);
  else holders.delete(holder);
}

addEventListener("beforeunload", (event) => holders.size && event.preventDefault());
