// The component: the desk that the page asks for.

// On the other pages: sends what was in the outbox when the page opened, and shows nothing.
class Leftovers {
  constructor(parent, data) {
    this.outbox = new Outbox(data.scope);
    this.uids = new Set(this.outbox.entries().map((entry) => entry.uid));
    this.line = new Line(() => ({ outbox: this.#unsent() }));
  }

  receive(data) {
    this.outbox.remove([...data.saved, ...Object.keys(data.refused)]);
    if (!this.#unsent().length) this.line.close();
    else if (!this.line.waiting) this.line.request();
  }

  close() { this.line.close(); }

  #unsent() { return this.outbox.entries().filter((entry) => this.uids.has(entry.uid)); }
}

const mounted = new WeakMap();

// Streamlit calls this with every answer, and the returned function when the component goes.
export default function ({ parentElement, data, setStateValue }) {
  if (mounted.get(parentElement)?.scope !== data.scope) {
    mounted.get(parentElement)?.close();
    const Kind = { leftovers: Leftovers, read: Reader, audit: Reader, links: Linker }[data.mode] ?? Desk;
    mounted.set(parentElement, Object.assign(new Kind(parentElement, data), { scope: data.scope }));
  }
  const desk = mounted.get(parentElement);
  desk.line.setStateValue = setStateValue;
  desk.receive(data);
  return () => {
    desk.close();
    mounted.delete(parentElement);
  };
}
