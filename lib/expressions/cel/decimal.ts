/**
 * Arithmetic on numbers as they are written, so that 19.99 * 100 is 1999 and not 1998.9999999999998.
 * A whole result is an exact bigint; any other is the nearest double.
 */

export type Numeric = number | bigint;

/** digits / 10^scale */
type Decimal = { digits: bigint; scale: number };

const LARGEST = 10n ** 308n;
const QUOTIENT_PLACES = 40;

const pow10 = (exponent: number): bigint => 10n ** BigInt(exponent);
const abs = (value: bigint): bigint => (value < 0n ? -value : value);

function decimalOf(value: Numeric): Decimal {
  if (typeof value === 'bigint') return { digits: value, scale: 0 };
  if (!Number.isFinite(value)) throw new Error('a number is too large');
  const [mantissa = '', exponent = '0'] = `${value}`.split('e');
  const [whole, fraction = ''] = mantissa.split('.');
  const digits = BigInt(whole + fraction);
  const scale = fraction.length - Number(exponent);
  return scale < 0 ? { digits: digits * pow10(-scale), scale: 0 } : { digits, scale };
}

function numericOf(digits: bigint, scale: number): Numeric {
  const unit = pow10(scale);
  if (digits % unit === 0n) {
    if (abs(digits / unit) > LARGEST) throw new Error('the result is too large');
    return digits / unit;
  }
  const value = Number(`${digits}e-${scale}`);
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new Error('the result is too large to keep its fraction');
  return value;
}

/** Both numbers' digits at one scale. */
function aligned(left: Numeric, right: Numeric): [bigint, bigint, number] {
  const a = decimalOf(left);
  const b = decimalOf(right);
  const scale = Math.max(a.scale, b.scale);
  return [a.digits * pow10(scale - a.scale), b.digits * pow10(scale - b.scale), scale];
}

export function add(left: Numeric, right: Numeric): Numeric {
  const [a, b, scale] = aligned(left, right);
  return numericOf(a + b, scale);
}

export function subtract(left: Numeric, right: Numeric): Numeric {
  return add(left, -right);
}

export function multiply(left: Numeric, right: Numeric): Numeric {
  const a = decimalOf(left);
  const b = decimalOf(right);
  return numericOf(a.digits * b.digits, a.scale + b.scale);
}

/** Never truncates: JSON cannot tell 1999 from 1999.0, and `cents / 100` must be 19.99 for both. */
export function divide(left: Numeric, right: Numeric): Numeric {
  const [a, b] = aligned(left, right);
  if (b === 0n) throw new Error('division by zero');
  const places = QUOTIENT_PLACES + `${b}`.length;
  return numericOf((a * pow10(places)) / b, places);
}

export function remainder(left: Numeric, right: Numeric): Numeric {
  const [a, b, scale] = aligned(left, right);
  if (b === 0n) throw new Error('division by zero');
  return numericOf(a % b, scale);
}

/** Halves go away from zero. Negative `places` round to tens, hundreds and so on. */
export function round(value: Numeric, places = 0n): Numeric {
  if (abs(places) > 100n) throw new Error('round() takes from -100 to 100 digits');
  const { digits, scale } = decimalOf(value);
  const dropped = scale - Number(places);
  if (dropped <= 0) return numericOf(digits, scale);
  const unit = pow10(dropped);
  const half = digits < 0n ? -unit / 2n : unit / 2n;
  return numericOf(((digits + half) / unit) * unit, scale);
}

export function truncate(value: Numeric): bigint {
  const { digits, scale } = decimalOf(value);
  return digits / pow10(scale);
}
