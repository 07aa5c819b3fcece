/** Splits items, in order, into runs of at most `maxWeight`. A heavier item is a run by itself. */
export function splitByWeight<Item>(
  items: readonly Item[],
  maxWeight: number,
  weightOf: (item: Item) => number = () => 1,
): Item[][] {
  const chunks: Item[][] = [];
  let room = 0;
  for (const item of items) {
    const weight = weightOf(item);
    if (chunks.length === 0 || weight > room) {
      chunks.push([]);
      room = maxWeight;
    }
    chunks.at(-1)?.push(item);
    room -= weight;
  }
  return chunks;
}
