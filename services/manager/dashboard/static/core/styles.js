/** Loads a view's own styles: await stylesheet(import.meta.resolve("./view.css")) */
export function stylesheet(href) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href, onload, onerror }));
  });
}
