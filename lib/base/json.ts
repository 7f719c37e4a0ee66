import { isPlainlyWithin, scanJson } from './json-scan.ts';
import { markNumbers, parseWithDigits, unmarkNumbers } from './long-numbers.ts';
import { canonicalNumber, countOfDecimalsWritten, Decimal, type Numeric } from './numbers.ts';

/** A JSON value. A number that a double cannot hold is a bigint or a Decimal, so that it keeps every digit. */
export type Json = null | boolean | Numeric | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export const JSON_LIMITS = {
  /** Objects and lists in one text. More would not fit a small function's memory beside their masked copies. */
  containers: 1_000_000,
  /** Different keys in one text, each of which costs the engine some hundred bytes. */
  keys: 400_000,
} as const;

/** A list or an object. `typeof` cannot tell, since a Decimal is an 'object' too. */
export function isContainer(value: unknown): value is Json[] | JsonObject {
  return typeof value === 'object' && value !== null && !(value instanceof Decimal);
}

export function isObject(value: unknown): value is JsonObject {
  return isContainer(value) && !Array.isArray(value);
}

/** Sets a key as data, also when it is named `__proto__`. */
export function setOwn(object: JsonObject, key: string, value: Json): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** A deep copy. structuredClone would turn a Decimal into a plain object. */
export function copyJson<T>(value: T): T {
  if (!isContainer(value)) return value;
  if (Array.isArray(value)) return value.map(copyJson) as T;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, copyJson(child)])) as T;
}

/** The largest reply has room for no more, unless they are as short as 1e-400. More would not fit the memory. */
const MAX_LONG_NUMBERS = 620_000;

/** JSON has more levels, or more objects, lists or keys, than its reader takes. The message completes "It is …". */
export class NestingError extends Error {}

function checkBreadth(text: string): void {
  // An object takes at least two characters and a key five, so a shorter text cannot pass either limit.
  if (text.length <= Math.min(2 * JSON_LIMITS.containers, 5 * JSON_LIMITS.keys)) return;
  if (isPlainlyWithin(text, JSON_LIMITS)) return;
  const { containers, keys } = scanJson(text);
  if (containers > JSON_LIMITS.containers)
    throw new NestingError(`made of more than ${JSON_LIMITS.containers} objects and lists`);
  if (keys > JSON_LIMITS.keys) throw new NestingError(`made with more than ${JSON_LIMITS.keys} different keys`);
}

/**
 * Throws a SyntaxError for bad JSON, a NumberError (which is one too) for a number that cannot be kept, and a
 * NestingError for more than `maxDepth` levels. A text that is given a `maxDepth` comes from outside, so its objects,
 * lists, keys and long numbers are limited too.
 */
export function parseJson(text: string, maxDepth?: number): Json {
  if (maxDepth !== undefined) checkBreadth(text);
  const value = parseWithDigits(text, maxDepth === undefined ? Infinity : MAX_LONG_NUMBERS);
  if (maxDepth !== undefined && nestsDeeperThan(value, maxDepth)) {
    throw new NestingError(`nested more than ${maxDepth} levels deep`);
  }
  return value;
}

/** The object or list that a text holds as JSON, and nothing for any other text. */
export function structureIn(text: string, maxDepth?: number): Json | undefined {
  try {
    return /^\s*[[{]/.test(text) ? parseJson(text, maxDepth) : undefined;
  } catch {
    return undefined;
  }
}

export function objectIn(text: string, maxDepth?: number): JsonObject | undefined {
  const value = structureIn(text, maxDepth);
  return isObject(value) ? value : undefined;
}

/** The size of a value as JSON. */
export function bytesOf(value: unknown): number {
  return Buffer.byteLength(stringifyJson(value));
}

export function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (!isContainer(value)) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (typeof item === 'object' && nestsDeeperThan(item, levels - 1)) return true;
  } else {
    for (const key in value) if (typeof value[key] === 'object' && nestsDeeperThan(value[key], levels - 1)) return true;
  }
  return false;
}

export function stringifyJson(value: unknown): string {
  const decimals = countOfDecimalsWritten();
  try {
    const text = JSON.stringify(value);
    if (countOfDecimalsWritten() === decimals) return text;
  } catch {
    // The native writer refuses bigints. They and Decimals are rare enough to pay for a second pass.
  }
  return unmarkNumbers(markNumbers(value));
}

/** JSON with its keys in order, for text that is stored or sent. */
export function sortedJson(value: unknown): string {
  return writeSorted(value, String);
}

/** The same text for equal values, whatever the order of their keys and the spelling of their numbers. */
export function canonicalJson(value: unknown): string {
  return writeSorted(value, canonicalNumber);
}

const NEEDS_ESCAPE = /[^ !#-[\]-\ud7ff\ue000-\uffff]/;

/** For a short text, the call of the native writer costs more than the writing. */
const quoted = (text: string): string => (NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`);

/** An object's keys as they come, and in order with the text that goes before each value. */
type Layout = { keys: string[]; members: { key: string; label: string }[] };

function writeSorted(whole: unknown, spell: (value: Numeric) => string): string {
  // By first key. The items of a list mostly have the same keys, which need to be sorted only once.
  const layouts = new Map<string | undefined, Layout>();

  function layoutOf(keys: string[]): Layout {
    const known = layouts.get(keys[0]);
    if (known?.keys.length === keys.length && known.keys.every((key, at) => key === keys[at])) return known;
    const layout = { keys, members: keys.toSorted().map((key) => ({ key, label: `${quoted(key)}:` })) };
    layouts.set(keys[0], layout);
    return layout;
  }

  function write(value: unknown): string {
    if (typeof value === 'string') return quoted(value);
    if (Number.isFinite(value)) return `${value}`;
    if (typeof value === 'bigint' || value instanceof Decimal) return spell(value);
    if (Array.isArray(value)) return `[${value.map((item) => write(item ?? null)).join(',')}]`;
    if (!isObject(value)) return JSON.stringify(value);
    let members = '';
    for (const { key, label } of layoutOf(Object.keys(value)).members) {
      if (value[key] !== undefined) members += `${members && ','}${label}${write(value[key])}`;
    }
    return `{${members}}`;
  }

  return write(whole);
}

export function mapValues(object: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}
