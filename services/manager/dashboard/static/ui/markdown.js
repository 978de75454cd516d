// Markdown in which HTML is shown as it was written, and an image as its address.

import { html, render, useLayoutEffect, useMemo, useRef } from "../core/preact.js";
import { Marked } from "../vendor/marked/marked.esm.js";
import { Code } from "./code.js";
import { sanitised } from "./sanitise.js";

// A longer text is shown as it is, since some take time that grows with the square of their length.
const MOST_PARSED = 12_000;

const escaped = (text) => text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
const marked = new Marked({
  breaks: true,
  tokenizer: { html() {}, tag() {}, def() {} },
  renderer: {
    image: ({ raw }) => escaped(raw),
    link: ({ href, raw }) => (/^https?:\/\//i.test(href) ? false : escaped(raw)),
    strong: ({ raw }) => (/^__\w+__$/.test(raw) ? raw : false), // Python's __init__
    // In a Windows path or a regular expression, a backslash is meant.
    text: ({ type, raw }) => (type === "escape" && !"*_`|".includes(raw[1]) ? escaped(raw) : false),
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
});

// Small models often leave the fence out, and Markdown would then drop the code's indentation.
const isBareCode = ({ type, raw, codeBlockStyle }) =>
  codeBlockStyle === "indented" || (type === "paragraph" && /\n( {2}|\t)\s*\S/.test(raw));

/** Each outermost block of code, and the markup of what lies between them. */
function partsOf(text) {
  const parts = [];
  for (const token of marked.lexer(text)) {
    const last = parts.at(-1);
    if (last?.isBare && (isBareCode(token) || token.type === "space")) last.code += token.raw;
    else if (isBareCode(token)) parts.push({ code: token.raw, isBare: true });
    else if (token.type === "code") parts.push({ code: token.text, language: token.lang?.split(/\s/)[0] });
    else if (last?.tokens) last.tokens.push(token);
    else if (token.type !== "space") parts.push({ tokens: [token] });
  }
  return parts.map((part) => (part.tokens ? { markup: marked.parser(part.tokens) } : part));
}

function parsed(text) {
  try {
    return text.length <= MOST_PARSED ? partsOf(text) : null;
  } catch {
    return null; // Nested more deeply than the parser's stack.
  }
}

function Prose({ markup }) {
  const element = useRef();
  useLayoutEffect(() => {
    element.current.replaceChildren(sanitised(markup));
    // A block of code in a list or a quotation becomes one like all others.
    const places = [...element.current.querySelectorAll("pre > code")].map((code) => {
      const place = document.createElement("div");
      code.parentElement.replaceWith(place);
      render(html`<${Code} text=${code.textContent.trimEnd()} language=${code.className.replace("language-", "")} />`, place);
      return place;
    });
    return () => places.forEach((place) => render(null, place));
  }, [markup]);
  return html`<div class="prose" dir="auto" ref=${element} />`;
}

export function Markdown({ text }) {
  return useMemo(() => {
    const parts = parsed(text)?.map(({ markup, code, language }) =>
      code === undefined ? html`<${Prose} markup=${markup} />` : html`<${Code} text=${code.trimEnd()} language=${language} />`,
    );
    return html`<div class="markdown">${parts ?? html`<p class="plain">${text}</p>`}</div>`;
  }, [text]);
}

/** A person's text, letter for letter. Only a fenced block is set apart, as code. */
export function Typed({ text }) {
  const parts = text.length <= MOST_PARSED ? text.split(/^```(\w*)\n([^]*?)\n```$\n?/m) : [text];
  const shown = (part, index) =>
    index % 3 === 0 ? part && html`<p class="plain" dir="auto">${part}</p>` : index % 3 === 2 && html`<${Code} text=${part} language=${parts[index - 1]} />`;
  return html`<div class="markdown">${parts.map(shown)}</div>`;
}
