// Sets two sequences side by side.

/** The table of a longest common subsequence has at most this many cells. Past that, items are paired by position. */
const MOST_CELLS = 4_000_000;

/** @typedef {{ old?: number, new?: number, isSame: boolean }} Pairing The index on each side that has an item here. */

/**
 * @param {string[]} before
 * @param {string[]} after
 * @returns {Pairing[]}
 */
export function align(before, after) {
  /** @type {Pairing[]} */
  const pairs = [];
  let [left, right] = [0, 0];
  for (const [old, current] of [...common(before, after), [before.length, after.length]]) {
    while (left < (old ?? 0) || right < (current ?? 0)) {
      pairs.push({
        old: left < (old ?? 0) ? left++ : undefined,
        new: right < (current ?? 0) ? right++ : undefined,
        isSame: false,
      });
    }
    if (left < before.length) pairs.push({ old: left++, new: right++, isSame: true });
  }
  return pairs;
}

/**
 * The indexes of the items that both have, in order.
 * @param {string[]} before
 * @param {string[]} after
 * @returns {[number, number][]}
 */
function common(before, after) {
  /** @type {[number, number][]} */
  const found = [];
  let start = 0;
  for (; start < before.length && before[start] === after[start]; start++) found.push([start, start]);
  const [rows, columns] = [before.length - start, after.length - start];
  if (rows * columns > MOST_CELLS) {
    for (let index = start; index < before.length; index++)
      if (before[index] === after[index]) found.push([index, index]);
    return found;
  }
  const lengths = new Uint16Array((rows + 1) * (columns + 1));
  const lengthAt = (/** @type {number} */ row, /** @type {number} */ column) =>
    lengths[row * (columns + 1) + column] ?? 0;
  for (let row = rows - 1; row >= 0; row--) {
    for (let column = columns - 1; column >= 0; column--) {
      lengths[row * (columns + 1) + column] =
        before[start + row] === after[start + column]
          ? lengthAt(row + 1, column + 1) + 1
          : Math.max(lengthAt(row + 1, column), lengthAt(row, column + 1));
    }
  }
  for (let row = 0, column = 0; row < rows && column < columns;) {
    if (before[start + row] === after[start + column]) found.push([start + row++, start + column++]);
    else if (lengthAt(row + 1, column) >= lengthAt(row, column + 1)) row++;
    else column++;
  }
  return found;
}
