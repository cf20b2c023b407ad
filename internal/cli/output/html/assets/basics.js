// Counting, grouping and wording.

/** @param {number} n */
const number = n => n.toLocaleString("en", {maximumFractionDigits: 3});

/** @type {(n: number, noun: string) => string} */
const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number[]} values */
const sum = values => values.reduce((a, b) => a + b, 0);

const byText = new Intl.Collator("en", {numeric: true}).compare;

/**
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** @type {(all: string[], limit: number, separator: string) => string} */
function firstOf(all, limit, separator) {
  const rest = all.length - limit;
  return all.slice(0, limit).join(separator) + (rest > 0 ? ` and ${number(rest)} more` : "");
}
