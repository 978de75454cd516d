// Keeping a reader's place while a thread grows above or below it.

import { useLayoutEffect } from "../core/preact.js";

// The scroller runs from the bottom, so 0 is its end, at which it follows new text by itself.
const AT_THE_END = -8;

/** A browser's own anchoring is lost whenever a reply's text is drawn anew, so this holds on to a stored entry. */
export function useAnchor(scroller) {
  useLayoutEffect(() => {
    const box = scroller.current;
    const topOf = (element) => element.getBoundingClientRect().top - box.getBoundingClientRect().top;
    let anchor, top, height;
    function choose() {
      // A scroll that a change of size has caused is not the reader's.
      if (height !== box.scrollHeight && anchor) return;
      const entries = [...box.querySelectorAll("[role=log] > *, .flow li")];
      anchor = box.scrollTop < AT_THE_END && (entries.findLast((entry) => topOf(entry) <= 0) ?? entries[0]);
      [top, height] = [anchor && topOf(anchor), box.scrollHeight];
    }
    const observer = new ResizeObserver(() => {
      if (anchor?.isConnected) box.scrollTop += topOf(anchor) - top;
      height = box.scrollHeight;
      choose();
    });
    box.addEventListener("scroll", choose, { passive: true });
    for (const element of [box, box.firstElementChild]) observer.observe(element);
    return () => observer.disconnect();
  }, []);
}
