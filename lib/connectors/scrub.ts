import { isObject, type Json, stringifyJson } from '../base/json.ts';
import { editItems, editMembers } from '../base/json-edit.ts';
import { isNumeric } from '../base/numbers.ts';
import { MASK } from '../contract/catalog/redaction.ts';

/** A shorter secret is masked only as a whole word, or it would eat into ordinary text. */
export const SHORT = 8;

export type Scrubber = {
  /** False only if neither the text, nor the JSON that it may be, holds a secret. */
  suspects(text: string): boolean;
  text(text: string): string;
  /** Masks values and keys of parsed JSON, so that its structure survives any secret. */
  json(value: Json): Json;
  /** How often it has masked something. Compare it before and after work that does not wait. */
  count(): number;
};

export const NOTHING_TO_SCRUB: Scrubber = {
  suspects: () => false,
  text: (text) => text,
  json: (value) => value,
  count: () => 0,
};

/** For a value that did not come as JSON text. One look at the whole is cheaper than one at each of its strings. */
export function scrubbed(value: Json, scrubber: Scrubber): Json {
  return scrubber.suspects(stringifyJson(value)) ? scrubber.json(value) : value;
}

/** Base64 would hide a mask, so that damaged bytes passed for whole ones. Bytes that hold a secret are masked as one. */
export function base64Of(bytes: Buffer, scrubber: Scrubber): string {
  const raw = bytes.toString('latin1');
  return scrubber.text(raw) === raw ? bytes.toString('base64') : MASK;
}

const hex = (code: number, width: number): string =>
  code
    .toString(16)
    .padStart(width, '0')
    .replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);

const ENTITIES: Record<string, string> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };

/** One character as itself, or escaped for a URL, JSON or HTML. Encoders differ in which ones they escape. */
function spellings(char: string): string {
  if (/[A-Za-z0-9]/.test(char)) return char;
  const units = char.split('').map((unit) => unit.charCodeAt(0));
  const bytes = [...Buffer.from(char)];
  const point = char.codePointAt(0) as number;
  const forms = [
    units.map((unit) => `\\\\u${hex(unit, 4)}`).join(''),
    bytes.map((byte) => `%(?:25)?${hex(byte, 2)}`).join(''),
    `&(?:#0*${point}|#x0*${hex(point, 1)}${ENTITIES[char] ? `|${ENTITIES[char]}` : ''});`,
    `${'"/\\'.includes(char) ? '\\\\?' : ''}${units.map((unit) => `\\u${unit.toString(16).padStart(4, '0')}`).join('')}`,
  ];
  if (char === ' ') forms.push('\\+');
  // Headers and binary bodies are read a byte to a character.
  if (bytes.length > 1) forms.push(bytes.map((byte) => `\\x${byte.toString(16)}`).join(''));
  return `(?:${forms.join('|')})`;
}

/** A longer secret is masked piece by piece, since one pattern for all of it would be very slow. */
const PIECE = 256;

function piecesOf(secret: string): string[] {
  const chars = [...secret];
  const count = Math.ceil(chars.length / PIECE);
  const edge = (i: number): number => Math.round((i * chars.length) / count);
  return Array.from({ length: count }, (_, i) => chars.slice(edge(i), edge(i + 1)).join(''));
}

function patternOf(secret: string): string {
  const pattern = [...secret].map(spellings).join('');
  return secret.length < SHORT ? `(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2}))${pattern}(?![A-Za-z0-9])` : pattern;
}

export function scrubberOf(secrets: string[]): Scrubber {
  const longestFirst = [...new Set(secrets)].filter(Boolean).sort((a, b) => b.length - a.length);
  if (longestFirst.length === 0) return NOTHING_TO_SCRUB;
  const pieces = longestFirst.flatMap(piecesOf);
  const patterns = pieces.map((piece) => new RegExp(patternOf(piece), 'g'));
  // No spelling is shorter than what it spells.
  const shortest = Math.min(...pieces.map((piece) => piece.length));
  const numerals = longestFirst.filter((secret) => !Number.isNaN(Number(secret)));
  let count = 0;
  const mask = (): string => {
    count++;
    return MASK;
  };

  function text(value: string): string {
    if (value.length < shortest) return value;
    let rest = value;
    // With a function in place of the mask, `replace` would first list every match.
    for (const pattern of patterns) rest = rest.replace(pattern, MASK);
    if (rest !== value) count++;
    return rest;
  }

  function json(value: Json): Json {
    if (typeof value === 'string') return text(value);
    if (isNumeric(value)) return numerals.length > 0 && numerals.includes(`${value}`) ? mask() : value;
    if (Array.isArray(value)) return editItems(value, json);
    return isObject(value) ? editMembers(value, json, text) : value;
  }

  return {
    suspects: (value) => value.includes('\\') || patterns.some((pattern) => value.search(pattern) !== -1),
    text,
    json,
    count: () => count,
  };
}
