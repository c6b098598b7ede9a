// Turns key presses anywhere on the page into shortcuts.

/**
 * Listens until the returned function is called.
 * @param {HTMLElement} root The card's element. Escape works in its text fields too.
 * @param {(name: string) => ((event: KeyboardEvent) => void) | undefined} actionFor
 */
export function listenForKeys(root, actionFor) {
  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const [target] = event.composedPath();
    if (target instanceof HTMLElement && isTextField(target)) {
      if (event.key === "Escape" && root.contains(target)) actionFor("escape")?.(event);
      else if (event.key === "Escape") target.blur();
      return;
    }
    const presses = event.key === "Enter" || event.key === " ";
    if (presses && target instanceof Element && target.closest("a, button")) return;
    const action = actionFor(nameOf(event));
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    // A key that is held down must not decide card after card.
    if (!event.repeat || event.key.startsWith("Arrow")) action(event);
  }

  // Captured before Streamlit's own shortcuts and its tables see the key.
  window.addEventListener("keydown", onKey, true);
  return () => window.removeEventListener("keydown", onKey, true);
}

/** @param {KeyboardEvent} event */
function nameOf({ key, code }) {
  // Layouts without Latin letters, or with digits under Shift, go by the key's position.
  const byPosition = /^Digit/.test(code) || (/^Key/.test(code) && !/^[a-z]$/i.test(key));
  return (byPosition ? code.slice(-1) : key).toLowerCase();
}

/** @param {HTMLElement} node */
function isTextField(node) {
  if (node instanceof HTMLInputElement) return !["checkbox", "radio"].includes(node.type);
  return node instanceof HTMLTextAreaElement || node.isContentEditable;
}
