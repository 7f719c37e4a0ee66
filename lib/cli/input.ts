import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { type Readable, Writable } from 'node:stream';

/** The UTF-8 text of a file, or of standard input for `-`, without its BOM. */
export async function readInput(file: string, maxBytes: number): Promise<string> {
  const [stream, name]: [Readable, string] =
    file === '-' ? [process.stdin, 'Standard input'] : [createReadStream(file), file];
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new Error(`${name} has more than ${maxBytes} bytes, which is the limit.`);
    chunks.push(chunk);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new Error(`${name} is not UTF-8 text.`);
  }
}

/** One line from the terminal, which does not show what is typed. */
export async function promptHidden(prompt: string): Promise<string> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const reader = createInterface({ input: process.stdin, output: nowhere, terminal: true });
  process.stderr.write(prompt);
  try {
    for await (const line of reader) return line;
    throw new Error('Nothing was entered.');
  } finally {
    reader.close();
    process.stderr.write('\n');
  }
}
