import { gunzip, gunzipSync, gzip, gzipSync } from 'node:zlib';

// Leaves room for keys under DynamoDB's 400 KB item, also on moto, which counts bytes by their base64.
const PIECE_BYTES = 290_000;
/** Each chunk of output is a trip to the thread and back. */
const CHUNK_BYTES = 128 * 1024;
/** Up to these sizes, packed and not, the trip takes longer than the work. */
const SMALL_BYTES = 4096;
const SMALL_TEXT = 32 * 1024;

// Importing promisify would load all of node:util, which costs a cold start 4 ms.
function inThread(work: typeof gzip, input: string | Buffer, level?: number): Promise<Buffer> {
  return new Promise((resolve, reject) =>
    work(input, { level, chunkSize: CHUNK_BYTES }, (error, bytes) => (error ? reject(error) : resolve(bytes))),
  );
}

/** Compresses text into pieces that each fit an item. */
export async function pack(text: string | Buffer, level = 3): Promise<Uint8Array[]> {
  const bytes = text.length <= SMALL_TEXT ? gzipSync(text, { level }) : await inThread(gzip, text, level);
  return Array.from({ length: Math.ceil(bytes.length / PIECE_BYTES) }, (_, index) =>
    bytes.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES),
  );
}

export async function unpack(pieces: Uint8Array[]): Promise<string> {
  const bytes = Buffer.concat(pieces);
  return (bytes.length <= SMALL_BYTES ? gunzipSync(bytes) : await inThread(gunzip, bytes)).toString();
}
