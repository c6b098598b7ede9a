// Whether a link would contradict the others. It is asked here, since the server has not heard of
// the last keys yet.

const placeKey = (place) => place.join(":");
const pairKey = ({ first, second }) => `${placeKey(first)} ${placeKey(second)}`;

// The links that this one would contradict, or null. `orders` is the server's meaning of each relation.
function contradicted(orders, links, link) {
  const stepsOf = (each) => orders[each.relation].map(([a, x, b, y]) => {
    const ends = [each.first, each.second].map(placeKey);
    return { from: `${ends[a]}/${x}`, to: `${ends[b]}/${y}`, link: each, strict: each.relation !== "simultaneous" };
  });
  const all = [...links, link];
  const events = new Set(all.flatMap((each) => [each.first, each.second].map(placeKey)));
  const spans = [...events].map((event) => ({ from: `${event}/0`, to: `${event}/1`, strict: true }));
  const leaving = Map.groupBy([...all.flatMap(stepsOf), ...spans], (step) => step.from);

  // A way round from a new step back to its start, on which time moves on at least once.
  for (const first of stepsOf(link)) {
    const seen = new Set();
    const waiting = [{ at: first.to, strict: first.strict, way: [] }];
    for (const { at, strict, way } of waiting) {
      if (at === first.from && strict) return [...new Set(way)].filter((each) => each && each !== link);
      if (at === first.from || seen.has(`${at} ${strict}`)) continue;
      seen.add(`${at} ${strict}`);
      for (const step of leaving.get(at) ?? []) {
        waiting.push({ at: step.to, strict: strict || step.strict, way: [...way, step.link] });
      }
    }
  }
  return null;
}
