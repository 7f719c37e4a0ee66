/** Of length 1, or all zeros. */
export type Vector = Float32Array;

/** One signed byte a dimension. Only the direction is kept, which is all that a cosine needs. */
export type PackedVector = { bytes: Int8Array; length: number };

export const MAX_DIMENSIONS = 8192;

/** A quantised model gives one text slightly different vectors, depending on what else is in the batch. */
const SAME_SQUARED_DISTANCE = 0.1;

export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

export function unitOf(values: ArrayLike<number>): Vector {
  const length = Math.sqrt(dot(values, values)) || 1;
  return Float32Array.from(values, (value) => value / length);
}

export function sumOf(vectors: Vector[], weightOf: (at: number) => number): number[] {
  return Array.from(vectors[0] ?? [], (_, dimension) =>
    vectors.reduce((sum, vector, at) => sum + (vector[dimension] as number) * weightOf(at), 0),
  );
}

export function isSameVector(a: ArrayLike<number>, b: ArrayLike<number>): boolean {
  return a.length === b.length && dot(a, a) + dot(b, b) - 2 * dot(a, b) < SAME_SQUARED_DISTANCE;
}

/** As base64. */
export function packVector(values: number[]): string {
  const scale = 127 / Math.max(...values.map(Math.abs));
  return Buffer.from(Int8Array.from(values, (value) => Math.round(value * scale)).buffer).toString('base64');
}

export function unpackVector(text: string): PackedVector {
  const bytes = new Int8Array(Buffer.from(text, 'base64'));
  let squares = 0;
  for (let at = 0; at < bytes.length; at++) squares += (bytes[at] as number) ** 2;
  return { bytes, length: Math.sqrt(squares) || 1 };
}

/** A search runs this for every ability. Four sums keep the processor busier than one, as `dot` has. */
export function cosineOf(query: Vector, { bytes, length }: PackedVector): number {
  let a = 0;
  let b = 0;
  let c = 0;
  let d = 0;
  let at = 0;
  for (const end = bytes.length - 3; at < end; at += 4) {
    a += (query[at] as number) * (bytes[at] as number);
    b += (query[at + 1] as number) * (bytes[at + 1] as number);
    c += (query[at + 2] as number) * (bytes[at + 2] as number);
    d += (query[at + 3] as number) * (bytes[at + 3] as number);
  }
  for (; at < bytes.length; at++) a += (query[at] as number) * (bytes[at] as number);
  return (a + b + c + d) / length;
}
