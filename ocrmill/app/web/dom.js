// Builds elements. Strings only ever become text nodes, so nothing that was read can act as markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export const button = (text, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, text);

export const note = (message, kind = "") =>
  html("p", { class: `note ${kind}`, role: kind ? "alert" : "note" }, message);

// Text that is set again would be announced again, and lose its selection.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Keeps an element for each key, so that a refresh takes neither the focus nor a click from it.
export function keepList(parent, kept, items, keyOf, make) {
  const keys = new Set(items.map(keyOf));
  for (const [key, row] of kept) {
    if (!keys.has(key)) {
      row.element.remove();
      kept.delete(key);
    }
  }
  items.forEach((item, index) => {
    if (!kept.has(keyOf(item))) kept.set(keyOf(item), make(item));
    const row = kept.get(keyOf(item));
    row.update?.(item);
    if (parent.children[index] !== row.element) parent.insertBefore(row.element, parent.children[index] ?? null);
  });
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const megabytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MB`;

export const moment = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 90_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;
  if (ms < 5_400_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000 ? count(Math.round(ms / 3_600_000), "hour") : count(Math.round(ms / 86_400_000), "day");
}

let helps = 0;

// Puts a line of help under a control, or under the label that holds it.
export function withHelp(element, help) {
  const id = `help-${++helps}`;
  (element.querySelector("input, select") ?? element).setAttribute("aria-describedby", id);
  return html("span", { class: "option" }, element, html("small", { id }, help));
}
