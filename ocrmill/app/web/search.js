// Finds a phrase whatever its case and accents, and across the end of a line.

// Each character stays one character, so that a hit's place holds in the text as it was.
const withoutAccents = (text) => text.replace(/[\u00c0-\u024f\u1e00-\u1eff]/g, (letter) => letter.normalize("NFD")[0]);

export function patternOf(query) {
  const words = withoutAccents(query).split(/\s+/).filter(Boolean);
  const escaped = (letter) => letter.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&");
  return words.length
    ? new RegExp(words.map((word) => [...word].map(escaped).join("(?:-?\\n)?")).join("\\s+"), "giu")
    : null;
}

export const hitsIn = (text, pattern) =>
  [...withoutAccents(text).matchAll(pattern)].map((hit) => [hit.index, hit.index + hit[0].length]);
