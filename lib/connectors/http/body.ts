import { isUtf8 } from 'node:buffer';
import { brotliDecompressSync, unzipSync } from 'node:zlib';
import { type Json, NestingError, parseJson } from '../../contract/json.ts';
import { LIMITS } from '../../contract/limits.ts';
import type { Failure } from '../connector.ts';
import type { Headers } from '../exchange.ts';
import type { Scrubber } from '../scrub.ts';
import { JSON_TYPE } from './styles.ts';

export type Body = { body: Json | undefined; unreadable?: Failure };

const DECOMPRESS = new Map([
  ['gzip', unzipSync],
  ['x-gzip', unzipSync],
  ['deflate', unzipSync],
  ['br', brotliDecompressSync],
]);

const TEXT_TYPE = /^text\/|^[^;]*[/+](?:json|xml)\s*(?:;|$)/i;

const unreadable = (code: Failure['code'], cause: string): Body => ({
  body: undefined,
  unreadable: { code, message: `The system's reply ${cause}.` },
});
const TOO_LARGE = unreadable(
  'reply_too_large',
  `is larger than ${LIMITS.replyBytes / 2 ** 20} MB; ask for less at a time`,
);

/** A reply's bytes as scrubbed JSON, text or base64. `received` is undefined when there were too many. */
export function readBody(received: Buffer | undefined, headers: Headers, scrubber: Scrubber): Body {
  if (!received) return TOO_LARGE;
  if (received.length === 0) return { body: undefined };
  let bytes = received;
  const encoding = headers['content-encoding']?.toLowerCase() ?? '';
  try {
    bytes = DECOMPRESS.get(encoding)?.(received, { maxOutputLength: LIMITS.replyBytes }) ?? received;
  } catch (error) {
    return error instanceof RangeError ? TOO_LARGE : unreadable('upstream_error', `is not valid ${encoding}`);
  }
  const type = headers['content-type'] ?? 'application/octet-stream';
  if (TEXT_TYPE.test(type) || (isUtf8(bytes) && !bytes.includes(0))) return readText(bytes, type, scrubber);
  const clean = Buffer.from(scrubber.text(bytes.toString('latin1')), 'latin1');
  return { body: { content_type: scrubber.text(type), bytes: clean.length, base64: clean.toString('base64') } };
}

const utf8 = new TextDecoder();

function readText(bytes: Buffer, type: string, scrubber: Scrubber): Body {
  const text = utf8.decode(bytes);
  const declared = JSON_TYPE.test(type);
  // Many systems label their JSON as text or HTML.
  if (declared || /^\s*[[{]/.test(text)) {
    try {
      const value = parseJson(text, LIMITS.nesting);
      return { body: scrubber.suspects(text) ? scrubber.json(value) : value };
    } catch (error) {
      if (error instanceof NestingError) return unreadable('reply_too_large', `is ${error.message}`);
      if (declared)
        return text.trim() ? unreadable('upstream_error', 'is labelled as JSON, but is not JSON') : { body: undefined };
    }
  }
  return { body: scrubber.text(text) };
}
