import { type CelFunc, CelScalar, celFunc, objectType } from '@bufbuild/cel';
import { TimestampSchema, timestampFromMs } from '@bufbuild/protobuf/wkt';
import { readNumber } from '../../contract/json.ts';
import { clip } from '../../contract/text.ts';
import { add, divide, multiply, type Numeric, remainder, round, subtract, truncate } from './decimal.ts';

const { DOUBLE, DYN, INT, STRING } = CelScalar;
const NUMBERS = [INT, DOUBLE];

const OPERATORS: Record<string, (left: Numeric, right: Numeric) => Numeric | boolean> = {
  '_+_': add,
  '_-_': subtract,
  '_*_': multiply,
  '_/_': divide,
  '_%_': remainder,
  // The library rounds an int to a double before it compares the two.
  '_<_': (left, right) => left < right,
  '_<=_': (left, right) => left <= right,
  '_>_': (left, right) => left > right,
  '_>=_': (left, right) => left >= right,
};

/** The library reads '' as 0 and 'abc' as NaN, which is neither above nor below any limit. */
function parse(text: string, form: RegExp, wanted: string): Numeric {
  const value = form.test(text) ? readNumber(text.replace(/^\+/, '')) : Number.NaN;
  if (typeof value === 'bigint' || Number.isFinite(value)) return value;
  throw new Error(`${JSON.stringify(clip(text, 40))} is not ${wanted}`);
}

function toDouble(value: Numeric): number {
  const double = Number(value);
  if (typeof value === 'number' || (Number.isFinite(double) && BigInt(double) === value)) return double;
  throw new Error(`${value} has too many digits for a double`);
}

function fromSeconds(seconds: bigint): ReturnType<typeof timestampFromMs> {
  if (seconds < -62_135_596_800n || seconds > 253_402_300_799n) throw new Error('timestamp() takes seconds since 1970');
  return timestampFromMs(Number(seconds) * 1000);
}

export const numbers: CelFunc[] = [
  ...Object.entries(OPERATORS).flatMap(([name, operate]) =>
    NUMBERS.flatMap((left) => NUMBERS.map((right) => celFunc(name, [left, right], DYN, operate))),
  ),
  ...NUMBERS.flatMap((type) => [
    celFunc('round', [type], DYN, round),
    celFunc('round', [type, INT], DYN, round),
    celFunc('int', [type], INT, truncate),
    celFunc('double', [type], DOUBLE, toDouble),
  ]),
  celFunc('-_', [INT], INT, (value) => -value),
  celFunc('int', [STRING], INT, (text) => truncate(parse(text, /^[+-]?\d+$/, 'a whole number'))),
  celFunc('double', [STRING], DOUBLE, (text) =>
    toDouble(parse(text, /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i, 'a number')),
  ),
  // CEL's definition says seconds; the library takes milliseconds.
  celFunc('timestamp', [INT], objectType(TimestampSchema), fromSeconds),
];
