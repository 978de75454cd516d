// A sandboxed page may have no storage or cookies. These stand in, kept in the frame's name, which outlasts a reload.
// This is served as one line: end each statement, and keep comments on lines of their own.
(() => {
  const kept = {};
  try {
    Object.assign(kept, JSON.parse(window.name));
  } catch {}

  const storage = (name) => {
    const items = new Map(kept[name]);
    const changed = () => {
      kept[name] = [...items];
      window.name = JSON.stringify(kept);
      parent.postMessage({ stored: window.name }, "*");
    };
    const methods = {
      getItem: (key) => items.get(String(key)) ?? null,
      setItem: (key, value) => changed(items.set(String(key), String(value))),
      removeItem: (key) => changed(items.delete(String(key))),
      clear: () => changed(items.clear()),
      key: (index) => [...items.keys()][index] ?? null,
    };
    return new Proxy({}, {
      get: (_, key) => (key === "length" ? items.size : (methods[key] ?? items.get(key))),
      set: (_, key, value) => !methods.setItem(key, value),
      deleteProperty: (_, key) => !methods.removeItem(key),
      has: (_, key) => items.has(key) || key in methods,
      ownKeys: () => [...items.keys()],
      getOwnPropertyDescriptor: (_, key) =>
        items.has(key) ? { value: items.get(key), writable: true, enumerable: true, configurable: true } : undefined,
    });
  };

  for (const name of ["localStorage", "sessionStorage"]) {
    Object.defineProperty(window, name, { value: storage(name), configurable: true });
  }

  const cookies = storage("cookies");
  Object.defineProperty(document, "cookie", {
    get: () => Object.entries(cookies).map((pair) => pair.join("=")).join("; "),
    set: (text) => {
      const [, name, value] = /^\s*([^=;]*)=?([^;]*)/.exec(text);
      const expires = Date.parse(/;\s*expires=([^;]*)/i.exec(text)?.[1]);
      if (expires < Date.now() || /;\s*max-age=(-|0\b)/i.test(text)) cookies.removeItem(name);
      else cookies.setItem(name, value);
    },
  });
})();
