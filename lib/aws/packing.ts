import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';

// Leaves room for keys under DynamoDB's 400 KB item, also on moto, which counts bytes by their base64.
const PIECE_BYTES = 290_000;

/** Compresses text into pieces that each fit an item. */
export async function pack(text: string): Promise<Uint8Array[]> {
  const bytes = await promisify(gzip)(text, { level: 3 });
  return Array.from({ length: Math.ceil(bytes.length / PIECE_BYTES) }, (_, index) =>
    bytes.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES),
  );
}

export async function unpack(pieces: Uint8Array[]): Promise<string> {
  return (await promisify(gunzip)(Buffer.concat(pieces))).toString();
}
