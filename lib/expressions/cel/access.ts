import {
  type CelFunc,
  type CelList,
  CelScalar,
  type CelValue,
  celFunc,
  isCelList,
  isCelMap,
  isCelUint,
  listType,
} from '@bufbuild/cel';
import { type Json, stringifyJson } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import { assertWhole, type Key, readPath, type Scope, showPath } from '../path.ts';
import { Unusable } from '../unusable.ts';
import { assertUsable, fromCel, kindOf, toCel } from './values.ts';

/** Paths into the scope are read from the JSON itself, so only the values that they reach are converted. */

const { BOOL, DYN } = CelScalar;
const KEYS = listType(DYN);

/** Starts the message of the error that stands for a missing path: CEL keeps only the message when it merges errors. */
export const ABSENT = '\0';

let scope: Scope = {};
const converted = new Map<Json, CelValue>();

export function withScope<T>(current: Scope, work: () => T): T {
  scope = current;
  try {
    return work();
  } finally {
    scope = {};
    if (converted.size > 0) converted.clear();
  }
}

function keyOf(key: CelValue): Key {
  if (typeof key === 'string') return key;
  if (kindOf(key) === 'number') return Number(isCelUint(key) ? key.value : key);
  throw new Error(`a ${kindOf(key)} cannot be an index`);
}

function pathOf(keys: CelList): Key[] {
  const path: Key[] = [];
  for (let i = 0; i < keys.size; i++) path.push(keyOf(keys.get(i) as CelValue));
  return path;
}

function read(keys: CelList): CelValue {
  const path = pathOf(keys);
  const value = readPath(scope, path);
  if (value === undefined) throw `${ABSENT}${showPath(path)}`;
  if (typeof value !== 'object') return toCel(value);
  if (!converted.has(value)) converted.set(value, toCel(value));
  const input = converted.get(value) as CelValue;
  assertUsable(input, showPath(path));
  return input;
}

function isPresent(keys: CelList): boolean {
  const path = pathOf(keys);
  const value = readPath(scope, path);
  if (value instanceof Unusable && !value.open) assertWhole(value, path);
  return value !== undefined;
}

function child(value: CelValue | undefined, key: CelValue): CelValue | undefined {
  if (isCelMap(value)) {
    const entry = value.get(typeof key === 'object' ? keyOf(key) : key);
    if (entry instanceof Uint8Array) assertUsable(entry, `the field ${clip(String(key), 80)}`);
    return entry;
  }
  return isCelList(value) && kindOf(key) === 'number' && Number.isInteger(keyOf(key))
    ? value.get(keyOf(key) as number)
    : undefined;
}

/** Selects from a literal, a loop's item or a result. A miss there is a fault, such as an enum value with no mapping. */
export function select(value: CelValue, key: CelValue): CelValue {
  const found = child(value, key);
  if (found !== undefined) return found;
  throw new Error(`the ${kindOf(value)} has no entry ${clip(stringifyJson(fromCel(key)), 80)}`);
}

export const access: CelFunc[] = [
  celFunc('@read', [KEYS], DYN, read),
  celFunc('@present', [KEYS], BOOL, isPresent),
  celFunc('@has', [DYN, KEYS], BOOL, (value, keys) => [...keys].reduce(child, value) !== undefined),
];
