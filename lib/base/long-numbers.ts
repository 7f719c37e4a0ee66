import type { Json } from './json.ts';
import { Decimal, NumberError, type Numeric, readNumber } from './numbers.ts';

/**
 * JSON.parse rounds a number that a double cannot hold. Parsers written in JavaScript do not, but take many times its
 * time and memory. So each such number is swapped for a numbered placeholder, and put back after JSON.parse.
 */

/** A double holds any number of up to 15 digits whose exponent has up to two. This finds the others, also in strings. */
const LONG_NUMBER = /(?:^|[:,[])\s*(-?\d(?:[\d.]{15,}(?:[eE][+-]?\d+)?|[\d.]*[eE][+-]?\d{3,}))/g;
/** What each of those has in it. Written out sixteen times, the class lets the engine skip ahead, which `{16}` does not. */
const MANY_DIGITS = new RegExp('[\\d.]'.repeat(16));
const LONG_EXPONENT = /[\d.][eE][+-]?\d\d\d/;
/** The placeholders are 1e200, 2e200 and so on. A number of the text's own that is as large gets one too. */
const UNIT = 1e200;

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

export function mayHaveLongNumber(text: string): boolean {
  return (MANY_DIGITS.test(text) || LONG_EXPONENT.test(text)) && text.search(LONG_NUMBER) !== -1;
}

/** JSON.parse, with every digit of up to `most` long numbers. */
export function parseWithDigits(text: string, most: number): Json {
  if (!mayHaveLongNumber(text)) return JSON.parse(text);
  const { swapped, numbers } = swapOut(text, most);
  if (numbers.length === 0) return JSON.parse(text);
  try {
    return putBack(JSON.parse(swapped), numbers);
  } catch (error) {
    // The fault is told at its place in the text as it came.
    JSON.parse(text);
    throw error;
  }
}

function swapOut(text: string, most: number): { swapped: string; numbers: Numeric[] } {
  const isInString = stringTracker(text);
  const numbers: Numeric[] = [];
  const pieces: (string | number)[] = [];
  let [swapped, copied] = ['', 0];
  for (const match of text.matchAll(LONG_NUMBER)) {
    const numeral = match[1] as string;
    // Most long numbers are doubles as a program printed them.
    const double = Number(numeral);
    if (Math.abs(double) <= Number.MAX_SAFE_INTEGER && JSON.stringify(double) === numeral) continue;
    const end = match.index + match[0].length;
    if (isInString(end) || !JSON_NUMBER.test(numeral)) continue;
    const number = readNumber(numeral);
    if (typeof number === 'number' && number < UNIT) continue;
    if (numbers.length === most) throw new NumberError(`more than ${most} numbers are too long for a double`);
    pieces.push(text.slice(copied, end - numeral.length), numbers.push(number), 'e200');
    copied = end;
    // A million short pieces would take many times the memory of their text.
    if (pieces.length > 3000) swapped += pieces.splice(0).join('');
  }
  return { swapped: swapped + pieces.join('') + text.slice(copied), numbers };
}

let mark: string | undefined;

/** JSON.stringify cannot write a long number, so this has each as a string, behind a random mark that no data has. */
export function markNumbers(value: unknown): string {
  mark ??= `#${crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36)}#`;
  return JSON.stringify(value, function (this: Record<string, unknown>, key, child) {
    const isLong = typeof child === 'bigint' || (typeof child === 'string' && this[key] instanceof Decimal);
    return isLong ? `${mark}${child}` : child;
  });
}

/** Turns the marked strings in JSON into numbers. */
export function unmarkNumbers(text: string): string {
  return mark ? text.replace(new RegExp(`"${mark}([-+.\\de]+)"`, 'g'), '$1') : text;
}

/** Tells, for positions asked in rising order, whether a string is open just before each. */
function stringTracker(text: string): (position: number) => boolean {
  let at = 0;
  let open = false;
  return (position) => {
    for (; at < position; at++) {
      if (text[at] === '\\') at++;
      else if (text[at] === '"') open = !open;
    }
    return open;
  };
}

/** Keeps its own stack, since JSON.parse takes any depth. */
function putBack(value: Json, numbers: Numeric[]): Json {
  const root = { value };
  const holders: object[] = [root];
  while (holders.length > 0) {
    const holder = holders.pop() as Record<string | number, unknown>;
    for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
      const child = holder[key];
      if (typeof child === 'number' && child >= UNIT) holder[key] = numbers[Math.round(child / UNIT) - 1];
      else if (typeof child === 'object' && child !== null) holders.push(child);
    }
  }
  return root.value;
}
