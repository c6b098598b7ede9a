// Loads the card's modules from their source text.
//
// Streamlit gives a component one script, and an address that has no folder to import from. So the
// modules travel with this script, and each gets an address in the browser's memory. Nothing is
// fetched, so no proxy, sign-in or restart of the server can come between.

const IMPORT = /^(import [^;]+ from )"(\.[^"]+)"/gm;

/**
 * Imports `entry`, and through it the other modules. They may refer to one another only by
 * `import … from "./path.js"`, and not in a cycle.
 * @param {Record<string, string>} sources Each module's text, by its path.
 * @param {string} entry
 */
export function importFromSources(sources, entry) {
  /** @type {Record<string, string>} */
  const addresses = {};

  /** @type {(path: string) => string} */
  const addressOf = (path) => {
    if (!addresses[path]) {
      const source = sources[path].replace(IMPORT, (_, statement, relativePath) => {
        const imported = new URL(relativePath, `file:///${path}`).pathname.slice(1);
        return `${statement}"${addressOf(imported)}"`;
      });
      const named = `${source}\n//# sourceURL=ed-assist/${path}`; // for stack traces
      addresses[path] = URL.createObjectURL(new Blob([named], { type: "text/javascript" }));
    }
    return addresses[path];
  };
  return import(addressOf(entry));
}
