// Finds a phrase whatever its case, accents and kind of apostrophe, and across the end of a line.

const ALIKE = { "'": /[‘’‚‛ʼ′`´]/g, '"': /[“”„‟″«»]/g, "-": /[‐‑‒–—−]/g };
const SHIFTED = /[ʰ-ʸˡ-ˣᴬ-ᵪᶜᶠᶻⁱⁿₐ-ₜⱼⱽ]/g; // Raised and lowered letters. Digits are left, or 10² would be a hit for 102.
const WITHOUT_SPACES = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

// Each character stays one character, so that a hit's place holds in the text as it was.
function folded(text) {
  for (const [plain, others] of Object.entries(ALIKE)) text = text.replace(others, plain);
  const plain = (letter) => letter.normalize("NFKD")[0];
  return text.replace(/[\u00c0-\u024f\u1e00-\u1eff]/g, (letter) => letter.normalize("NFD")[0]).replace(SHIFTED, plain);
}

// A word goes on in the next line only after a hyphen, or in a script without spaces. Numbers and cells never join.
function breakBetween(before, after) {
  if (WITHOUT_SPACES.test(before) && WITHOUT_SPACES.test(after)) return "\\n?";
  if (!/\p{L}/u.test(after)) return "";
  return before === "-" ? "\\n?" : /\p{L}/u.test(before) ? "(?:-\\n)?" : "";
}

export function patternOf(query) {
  const words = folded(query).split(/\s+/).filter(Boolean);
  const escaped = (letter) => letter.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&");
  const ofWord = ([...letters]) =>
    letters.map((letter, at) => (at ? breakBetween(letters[at - 1], letter) : "") + escaped(letter)).join("");
  return words.length ? new RegExp(words.map(ofWord).join("[^\\S\\t]+"), "giu") : null;
}

// Hits are counted in a page's whole text and marked in its parts, so both must have tabs between the same cells.
export const hitsIn = (text, pattern) =>
  [...folded(text).matchAll(pattern)].map((hit) => [hit.index, hit.index + hit[0].length]);
