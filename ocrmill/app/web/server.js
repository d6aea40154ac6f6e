// Calls to the server. Whatever goes wrong becomes an Error whose message can be shown.
import { byId } from "./dom.js";

export async function call(path, options = {}) {
  const key = byId("key").value.trim();
  if (/[^\x21-\x7e]/.test(key)) throw new Error("An API key has only ASCII characters, and no spaces.");
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("The server cannot be reached. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) throw new Error("This server needs a valid API key. Enter it at the top of the page.");
  const reply = await response.json().catch(() => null);
  const wait = response.headers.get("Retry-After");
  throw new Error((reply?.error?.message ?? `The server answered ${response.status}.`) + (wait ? ` Try again in ${wait} s.` : ""));
}

export function form(fields) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) data.append(name, value);
  return data;
}

export async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (pending + part.value).split("\n");
    pending = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}
