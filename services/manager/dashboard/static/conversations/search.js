// Showing where a search's words are.

import { html } from "../core/preact.js";

// Scripts in which a word need not end at a space.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hira}\\p{sc=Kana}\\p{sc=Hang}\\p{sc=Thai}\\p{sc=Laoo}\\p{sc=Khmr}\\p{sc=Mymr}ー";
const LETTER = `[[\\p{L}\\p{N}]--[${UNSPACED}]]`;

export const wordsOf = (search) => search.match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:(?:\+\+|#)(?![a-z]))?/giu) ?? [];

/** A word is found by how it begins, since the manager finds its other forms too. */
function sourceOf(word) {
  if (new RegExp(`[${UNSPACED}]`, "v").test(word)) return word;
  if (/[+#]$/.test(word)) return `(?<!${LETTER})${word.replaceAll("+", "\\+")}`;
  return `(?<!${LETTER})${[...word].slice(0, Math.max(4, word.length - 3)).join("")}${LETTER}*`;
}

function patternOf(search = "") {
  const sources = wordsOf(search).map(sourceOf);
  return sources.length ? new RegExp(`(${sources.join("|")})`, "giv") : null;
}

export const holds = (text, search) => Boolean(patternOf(search)?.test(text));

export function Marked({ text, search }) {
  const pattern = patternOf(search);
  return pattern ? text.split(pattern).map((part, index) => (index % 2 ? html`<mark>${part}</mark>` : part)) : text;
}

/** Lights the words up in the messages under `root`. Returns the range of the last. */
export function lightUp(root, search) {
  const [pattern, ranges] = [patternOf(search), []];
  for (const body of pattern ? root.querySelectorAll(".markdown") : []) {
    const texts = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
    for (let node = texts.nextNode(); node; node = texts.nextNode()) {
      for (const { index, 0: word } of node.data.matchAll(pattern)) {
        ranges.push(new StaticRange({ startContainer: node, startOffset: index, endContainer: node, endOffset: index + word.length }));
      }
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges.slice(-1000)));
  return ranges.at(-1);
}

/** By the words' own place, since their paragraph or block of code may be taller than the screen. */
export function bringIntoSight(scroller, { startContainer, startOffset }) {
  const [range, fold] = [new Range(), startContainer.parentElement.closest("details")];
  if (fold) fold.open = true;
  range.setStart(startContainer, startOffset);
  range.setEnd(startContainer, startOffset + 1);
  scroller.scrollTop += range.getBoundingClientRect().top - scroller.getBoundingClientRect().top - scroller.clientHeight / 2;
}
