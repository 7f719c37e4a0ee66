import { type CelValue, celList, celType, isCelList, isCelMap, isCelType, isCelUint } from '@bufbuild/cel';
import { toJson } from '@bufbuild/protobuf';
import { type Json, type JsonObject, setOwn } from '../../base/json.ts';
import { Decimal } from '../../base/numbers.ts';
import { damageKindOf, holding, Unusable, UnusableError } from '../unusable.ts';
import { spend, spendOnText } from './budget.ts';
import { numericOf } from './decimal.ts';
import { numberIn, toCelNumber } from './long-number.ts';

/**
 * CEL has no type for an Unusable, so empty bytes stand for each. They are only ever the value of a map's entry, and
 * whatever takes one out of a map asks `assertUsable`.
 */
const standIns = new WeakMap<object, Unusable>();

function standInFor(value: Unusable): Uint8Array {
  const bytes = new Uint8Array(0);
  standIns.set(bytes, value);
  return bytes;
}

export function assertUsable(value: CelValue | undefined, what: string): void {
  const kind = standIns.get(value as object)?.kind;
  if (kind) throw new UnusableError(what, kind);
}

/**
 * An object as a map, since keys such as `constructor` break the library's own view of an object. A member is converted
 * when it is read: a loop mostly reads a few fields of each item.
 */
class ObjectMap {
  readonly object: JsonObject;
  /** What is costly to convert or to list is kept, since a loop may ask for it at each turn. */
  containers: Map<string, CelValue> | undefined;
  names: string[] | undefined;

  constructor(object: JsonObject) {
    this.object = object;
  }

  /** The library knows a map by this mark. */
  get [Symbol.for('@bufbuild/cel/map')](): true {
    return true;
  }

  get size(): number {
    return this.keys().length;
  }

  keys(): string[] {
    this.names ??= Object.keys(this.object).filter((key) => this.object[key] !== undefined);
    return this.names;
  }

  get(key: unknown): CelValue | undefined {
    if (typeof key !== 'string' || !Object.hasOwn(this.object, key)) return undefined;
    const member = this.object[key];
    if (typeof member !== 'object') return member === undefined ? undefined : toCel(member);
    this.containers ??= new Map();
    if (!this.containers.has(key)) this.containers.set(key, toCel(member));
    return this.containers.get(key);
  }

  *[Symbol.iterator](): Iterator<[string, CelValue | undefined]> {
    for (const key of this.keys()) yield [key, this.get(key)];
  }
}

/** Whole numbers become ints. */
export function toCel(value: Json): CelValue {
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) throw new Error('a number is too large');
    return Number.isSafeInteger(value) ? BigInt(value) : value;
  }
  if (value instanceof Decimal) return toCelNumber(value);
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Unusable) return standInFor(value);
  if (Array.isArray(value)) {
    const items = value.map(toCel);
    // A loop would hand such an item to any function, so its whole list is unusable.
    const spoilt = damageKindOf(value) && items.find((item) => standIns.has(item as object));
    return spoilt ? standInFor(new Unusable((standIns.get(spoilt as object) as Unusable).kind, value)) : celList(items);
  }
  return new ObjectMap(value) as unknown as CelValue;
}

export const fromCel = (value: CelValue): Json => jsonOf(value, false);

/** With `keepsDamage`, a value that is not whole comes back as the Unusable that it was. */
export function jsonOf(value: CelValue, keepsDamage: boolean): Json {
  spend(1);
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value === 'number' && !Number.isFinite(value)) throw new Error('a number is too large');
  if (typeof value === 'string') spendOnText(value.length);
  if (typeof value !== 'object' || value === null) return value;
  if (isCelMap(value)) {
    const object: JsonObject = {};
    for (const key of value.keys()) setOwn(object, `${fromCel(key)}`, jsonOf(value.get(key) as CelValue, keepsDamage));
    return keepsDamage ? holding(object) : object;
  }
  if (isCelList(value)) {
    const items: Json[] = [];
    for (let at = 0; at < value.size; at++) items.push(jsonOf(value.get(at) as CelValue, keepsDamage));
    return keepsDamage ? holding(items) : items;
  }
  if (isCelUint(value)) return fromCel(value.value);
  if (keepsDamage && standIns.has(value)) return standIns.get(value) as unknown as Json;
  assertUsable(value, 'a value in it');
  const number = numberIn(value);
  if (number !== undefined) return numericOf(number);
  if (value instanceof Uint8Array) return fromCel(Buffer.from(value).toString('base64'));
  return isCelType(value) ? value.name : toJson(value.desc, value.message);
}

/** A value's type, with every sort of number as one. */
export function kindOf(value: CelValue): string {
  if (numberIn(value) !== undefined) return 'number';
  return value === null ? 'null' : celType(value).name;
}
