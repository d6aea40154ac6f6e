// Shows a failure together with the means to mend it.
import { button, byId, html } from "./dom.js";

// The same request would fail in the same way.
const FINAL =
  /^(unsupported_type|empty_file|unreadable|too_many_(pixels|pages|members)|too_deep|file_too_large|bad_field|pair_mismatch|boxes_required|not_supported|not_found|wrong_server|file_gone)$/;

export function setKey(key) {
  byId("key").value = key;
  sessionStorage.setItem("key", key);
}

// Once a key is right, all that asked for one is tried again.
export function retryWithKey() {
  for (const form of document.querySelectorAll("form.needs-key")) form.dispatchEvent(new Event("keygiven"));
}

// Leaves out advice on the server's flags, which someone who reviews cannot follow.
export const withoutFlags = (message) =>
  message
    .replace(/ \([^()]*--[a-z][^()]*\)/g, "")
    .split(/(?<=\.) /)
    .filter((sentence) => !/(^|\s)--[a-z]/.test(sentence))
    .join(" ") || "This page could not be read.";

// The server's own words on a password are for programs.
const messageOf = ({ code, message, file = "This file" }) =>
  code === "password_required"
    ? `${file} is locked${/wrong/.test(message) ? ", and that password is wrong" : ""}.`
    : message;

// `retry` gets the password, if that is what was asked for. `others` are further buttons.
export function problem(error, retry, ...others) {
  const isLocked = error.code === "password_required";
  const label = Boolean(retry) && (isLocked ? "Password" : error.code === "unauthorized" && "Key for this server");
  const secret = label && html("input", { type: "password", autocomplete: "off", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    if (secret && !isLocked) {
      setKey(secret.value);
      dispatchEvent(new Event("keychange"));
    }
    retry(isLocked ? secret.value : undefined);
  };
  return html(
    "form",
    { class: `note error row${secret && !isLocked ? " needs-key" : ""}`, onsubmit, onkeygiven: () => retry() },
    html("span", { role: "alert" }, messageOf(error)),
    secret && html("label", {}, `${label} `, secret),
    Boolean(retry) && !FINAL.test(error.code) && html("button", {}, isLocked ? "Unlock" : "Try again"),
    ...others.filter(Boolean),
  );
}

// Runs the action, and shows in `place` why it failed. Trying again runs it once more.
export async function attempt(place, action, password) {
  place.replaceChildren();
  try {
    await action(password);
  } catch (error) {
    if (error.name === "AbortError") return;
    place.replaceChildren(
      problem(
        error,
        (given) => attempt(place, action, given),
        button("Dismiss", () => place.replaceChildren()),
      ),
    );
  }
}

// For what is asked again and again: a problem that stays must not wipe out a key that is being typed into it.
export function showLasting(place, error, retry) {
  if (place.dataset.shown === (error?.message ?? "")) return;
  place.dataset.shown = error?.message ?? "";
  place.replaceChildren(...(error ? [problem(error, retry)] : []));
}
