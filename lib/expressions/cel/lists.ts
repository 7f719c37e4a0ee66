import {
  type CelFunc,
  type CelList,
  CelScalar,
  type CelValue,
  celFunc,
  celMethod,
  isCelList,
  isCelMap,
  listType,
} from '@bufbuild/cel';
import { plainNumber } from '../../base/numbers.ts';
import { spend, spendOnText } from './budget.ts';
import { add, compare, type Exact, Fraction } from './decimal.ts';
import { numberIn, toCelNumber } from './long-number.ts';
import { nanosIn } from './time.ts';
import { fromCel, kindOf } from './values.ts';

/** The functions of a whole list. Each pays for every item that it looks at. */

const { DYN, INT } = CelScalar;
const LIST = listType(DYN);

function itemsOf(list: CelList): CelValue[] {
  spend(list.size);
  return [...list];
}

function sum(this: CelList): CelValue {
  let total: Exact = 0n;
  for (const item of itemsOf(this)) {
    const number = numberIn(item);
    if (number === undefined) throw new Error(`sum() needs a list of numbers, and this one has a ${kindOf(item)}`);
    total = add(total, number);
  }
  return toCelNumber(total);
}

/** The order of two positions in `keys`, which must be all numbers, all texts, all times or all durations. */
function orderOf(name: string, keys: CelValue[]): (left: number, right: number) => number {
  const kinds = [...new Set(keys.map(kindOf))];
  if (kinds.length > 1) throw new Error(`${name}() cannot compare a ${kinds[0]} with a ${kinds[1]}`);
  if (kinds[0] === 'string') {
    return (left, right) => {
      const [a, b] = [keys[left] as string, keys[right] as string];
      spendOnText(10 + Math.min(a.length, b.length));
      return a < b ? -1 : Number(a > b);
    };
  }
  const numbers = keys.map((key) => numberIn(key) ?? nanosIn(key));
  if (numbers.includes(undefined)) throw new Error(`${name}() orders numbers, text and times, not a ${kinds[0]}`);
  return (left, right) => {
    spend(1);
    return compare(numbers[left] as Exact, numbers[right] as Exact);
  };
}

function extreme(name: 'min' | 'max', sign: number): CelFunc {
  return celMethod(name, LIST, [], DYN, function () {
    const items = itemsOf(this);
    if (items.length === 0) throw new Error(`an empty list has no ${name}()`);
    const order = orderOf(name, items);
    return items[items.reduce<number>((best, _, at) => (sign * order(at, best) > 0 ? at : best), 0)] as CelValue;
  });
}

/** The same text for values that are equal, whatever the spelling of their numbers or the order of their keys. */
function identityOf(value: CelValue): string {
  spend(1);
  const number = numberIn(value);
  if (number !== undefined) return number instanceof Fraction ? number.ratio.join('/') : plainNumber(number);
  if (isCelList(value)) return `[${Array.from(value, identityOf)}]`;
  if (!isCelMap(value)) return `${kindOf(value)}${JSON.stringify(fromCel(value))}`;
  return `{${Array.from(value, ([key, member]) => `${identityOf(key)}:${identityOf(member)}`).sort()}}`;
}

function distinct(this: CelList): CelValue[] {
  const seen = new Set<string>();
  return [...this].filter((item) => seen.size < seen.add(identityOf(item)).size);
}

function flatten(this: CelList): CelValue[] {
  return itemsOf(this).flatMap((item) => (isCelList(item) ? itemsOf(item) : [item]));
}

function slice(this: CelList, from: bigint, to: bigint): CelValue[] {
  if (from < 0n || to < from) throw new Error(`slice(${from}, ${to}) needs 0 <= from <= to`);
  const length = Math.max(0, Math.min(Number(to), this.size) - Number(from));
  spend(length);
  return Array.from({ length }, (_, at) => this.get(Number(from) + at) as CelValue);
}

/** What rewrite.ts makes of `sortBy`: it is given each item with its key in front. */
function sorted(pairs: CelList): CelValue[] {
  const column = (at: number): CelValue[] => itemsOf(pairs).map((pair) => (pair as CelList).get(at) as CelValue);
  const items = column(1);
  return [...items.keys()].sort(orderOf('sortBy', column(0))).map((at) => items[at] as CelValue);
}

export const lists: CelFunc[] = [
  celMethod('sum', LIST, [], DYN, sum),
  extreme('min', -1),
  extreme('max', 1),
  celMethod('distinct', LIST, [], LIST, distinct),
  celMethod('flatten', LIST, [], LIST, flatten),
  celMethod('slice', LIST, [INT, INT], LIST, slice),
  celFunc('@sorted', [LIST], LIST, sorted),
  celFunc('_+_', [LIST, LIST], LIST, (left, right) => [...itemsOf(left), ...itemsOf(right)]),
];
