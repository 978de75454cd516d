// The only way from a string of HTML into the page. The page's security policy refuses every other.

import DOMPurify from "../vendor/dompurify/purify.es.mjs";

const RULES = {
  ALLOWED_TAGS: "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["align", "class", "href", "start"],
  ADD_URI_SAFE_ATTR: ["align", "start"],
  ALLOWED_URI_REGEXP: /^https?:\/\//i,
  ALLOW_ARIA_ATTR: false,
  ALLOW_DATA_ATTR: false,
  RETURN_DOM_FRAGMENT: true,
};

DOMPurify.addHook("afterSanitizeAttributes", (node) => {
  if (node.hasAttribute("href")) Object.assign(node, { target: "_blank", rel: "noopener noreferrer", title: node.href });
});

export const sanitised = (markup) => DOMPurify.sanitize(markup, RULES);
