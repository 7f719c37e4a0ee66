import { compareNumbers, type Numeric, readNumber, unitsOf } from '../../base/numbers.ts';
import { spend } from './budget.ts';

/** Exact arithmetic on numbers as they are written, so that 19.99 * 100 is 1999 and 1 / 3 * 3 is 1. */

/** A quotient whose digits never end, in lowest terms. It lives only inside an expression. */
export class Fraction {
  readonly ratio: Ratio;

  constructor(ratio: Ratio) {
    this.ratio = ratio;
  }
}

export type Exact = Numeric | Fraction;

/** The bottom is above zero. */
type Ratio = [top: bigint, bottom: bigint];

const pow10 = (exponent: number): bigint => 10n ** BigInt(exponent);
const abs = (value: bigint): bigint => (value < 0n ? -value : value);

const LARGEST = pow10(308);
const LARGEST_BOTTOM = pow10(1000);
/** Below this, a double keeps at least six places of a fraction. */
const LARGEST_FRACTION = pow10(9);

function ratioOf(value: Exact): Ratio {
  if (typeof value === 'bigint') return [value, 1n];
  if (value instanceof Fraction) return value.ratio;
  if (typeof value === 'number' && !Number.isFinite(value)) throw new Error('a number is too large');
  const [units, exponent] = unitsOf(value);
  return exponent < 0 ? [units, pow10(-exponent)] : [units * pow10(exponent), 1n];
}

function lowestTerms(top: bigint, bottom: bigint): Ratio {
  let [divisor, rest] = [bottom, abs(top) % bottom];
  for (; rest > 0n; [divisor, rest] = [rest, divisor % rest]) spend(1);
  return [top / divisor, bottom / divisor];
}

function exactOf(above: bigint, below: bigint): Exact {
  if (abs(above / below) > LARGEST) throw new Error('the result is too large');
  if (above % below === 0n) return above / below;
  const [top, bottom] = lowestTerms(above, below);
  if (bottom > LARGEST_BOTTOM) throw new Error('the result has too many digits; use round()');
  // The digits end if the bottom is made of twos and fives, and it has fewer of either than it has bits.
  const places = bottom.toString(2).length;
  spend(places / 4);
  const scaled = top * pow10(places);
  return scaled % bottom === 0n ? readNumber(`${scaled / bottom}e-${places}`) : new Fraction([top, bottom]);
}

/** The tops of both numbers over one bottom. */
function aligned(left: Exact, right: Exact): [bigint, bigint, bigint] {
  const [[a, b], [c, d]] = [ratioOf(left), ratioOf(right)];
  return [a * d, c * b, b * d];
}

export function add(left: Exact, right: Exact): Exact {
  const [a, b, bottom] = aligned(left, right);
  return exactOf(a + b, bottom);
}

export function subtract(left: Exact, right: Exact): Exact {
  const [a, b, bottom] = aligned(left, right);
  return exactOf(a - b, bottom);
}

export function multiply(left: Exact, right: Exact): Exact {
  const [[a, b], [c, d]] = [ratioOf(left), ratioOf(right)];
  return exactOf(a * c, b * d);
}

/** Never truncates: JSON cannot tell 1999 from 1999.0, and `cents / 100` must be 19.99 for both. */
export function divide(left: Exact, right: Exact): Exact {
  const [a, b] = aligned(left, right);
  if (b === 0n) throw new Error('division by zero');
  return b < 0n ? exactOf(-a, -b) : exactOf(a, b);
}

export function remainder(left: Exact, right: Exact): Exact {
  const [a, b, bottom] = aligned(left, right);
  if (b === 0n) throw new Error('division by zero');
  return exactOf(a % b, bottom);
}

/** Negative, zero or positive, as `left` is below, at or above `right`. */
export function compare(left: Exact, right: Exact): number {
  if (left instanceof Fraction || right instanceof Fraction) {
    const [a, b] = aligned(left, right);
    return Number(a - b);
  }
  return compareNumbers(left, right);
}

/** Halves go away from zero. Negative `places` round to tens, hundreds and so on. */
export function round(value: Exact, places = 0n): Numeric {
  if (abs(places) > 100n) throw new Error('round() takes from -100 to 100 digits');
  const [up, down] = places < 0n ? [1n, 10n ** -places] : [10n ** places, 1n];
  const [top, bottom] = ratioOf(value);
  const units = (2n * abs(top) * up + bottom * down) / (2n * bottom * down);
  return exactOf((top < 0n ? -units : units) * down, up) as Numeric;
}

export function truncate(value: Exact): bigint {
  const [top, bottom] = ratioOf(value);
  return top / bottom;
}

/** A result as it leaves an expression. No digits can hold a Fraction, so it alone becomes the nearest double. */
export function numericOf(value: Exact): Numeric {
  if (!(value instanceof Fraction)) return value;
  const [top, bottom] = value.ratio;
  if (abs(top / bottom) >= LARGEST_FRACTION) throw new Error('the digits of the quotient never end; use round()');
  const places = 40 + `${bottom}`.length;
  return Number(`${(top * pow10(places)) / bottom}e-${places}`);
}
