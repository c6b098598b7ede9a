// Whether a link would contradict the others. The browser checks, since the server has not yet
// received the latest verdicts.

/** @import { Link, Orders } from "../types.js" */

/**
 * One endpoint of an event comes no later than another, or strictly earlier.
 * @typedef {{ from: string, to: string, strict: boolean, link?: Link }} Edge
 */

/**
 * The links that `proposed` would contradict, or null if it is consistent with them.
 * @type {(proposed: Link, links: Link[], orders: Orders) => Link[] | null}
 */
export function contradictedBy(proposed, links, orders) {
  /** @type {(link: Link) => Edge[]} */
  const edgesOf = (link) => {
    const events = [link.first, link.second];
    return orders[link.relation].map(([event, end, laterEvent, laterEnd]) => ({
      from: `${events[event]}/${end}`,
      to: `${events[laterEvent]}/${laterEnd}`,
      strict: link.relation !== "simultaneous",
      link,
    }));
  };
  const allLinks = [...links, proposed];
  const events = new Set(allLinks.flatMap(({ first, second }) => [String(first), String(second)]));
  /** @type {Edge[]} Every event starts before it ends. */
  const durations = [...events].map((event) => ({
    from: `${event}/0`,
    to: `${event}/1`,
    strict: true,
  }));
  const outgoing = Map.groupBy([...allLinks.flatMap(edgesOf), ...durations], (edge) => edge.from);

  // A contradiction is a cycle through a new edge, with at least one strict edge on it.
  for (const newEdge of edgesOf(proposed)) {
    const seen = new Set();
    /** @type {{ point: string, strict: boolean, path: Edge[] }[]} */
    const frontier = [{ point: newEdge.to, strict: newEdge.strict, path: [] }];
    for (const { point, strict, path } of frontier) {
      if (point === newEdge.from && strict) {
        return [...new Set(path.flatMap((edge) => edge.link ?? []))].filter(
          (link) => link !== proposed,
        );
      }
      if (point === newEdge.from || seen.has(`${point} ${strict}`)) continue;
      seen.add(`${point} ${strict}`);
      for (const edge of outgoing.get(point) ?? []) {
        frontier.push({ point: edge.to, strict: strict || edge.strict, path: [...path, edge] });
      }
    }
  }
  return null;
}
