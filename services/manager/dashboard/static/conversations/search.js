// Showing where a search's words are.

import { html } from "../core/preact.js";

export const wordsOf = (search) => search.match(/[\p{L}\p{N}]+/gu) ?? [];

/** Words that begin like one of the search's. The manager finds other forms of a word too. */
function patternOf(search) {
  const stems = wordsOf(search).map((word) => [...word].slice(0, Math.max(4, word.length - 3)).join(""));
  return stems.length ? new RegExp(`(?<![\\p{L}\\p{N}])((?:${stems.join("|")})[\\p{L}\\p{N}]*)`, "giu") : null;
}

export function Marked({ text, search }) {
  const pattern = patternOf(search);
  return pattern ? text.split(pattern).map((part, index) => (index % 2 ? html`<mark>${part}</mark>` : part)) : text;
}

/** Lights the words up in the messages under `root`, and brings the last of them into sight. Returns whether any is there. */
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
  ranges.at(-1)?.startContainer.parentElement.scrollIntoView({ block: "center" });
  return ranges.length > 0;
}
