import { isUtf8 } from 'node:buffer';
import { brotliDecompressSync, unzipSync } from 'node:zlib';
import { type Json, NestingError, parseJson } from '../../base/json.ts';
import { NumberError } from '../../base/numbers.ts';
import { clip } from '../../base/text.ts';
import { LIMITS } from '../../contract/limits.ts';
import type { Failure } from '../connector.ts';
import type { Headers } from '../exchange.ts';
import { falseFlagInText } from '../flags.ts';
import { base64Of, NOTHING_TO_SCRUB, type Scrubber } from '../scrub.ts';
import { decodeText, isUtf8Label, loadCharsets, markedAs } from './charset.ts';
import { JSON_TYPE } from './styles.ts';
import { isWebPage } from './web-page.ts';

/** `isPage`: it is a whole HTML document. `falseFlag`: it cannot be read, but `ok: false` or the like shows in it. */
export type Body = { body: Json | undefined; unreadable?: Failure; isPage?: boolean; falseFlag?: string };

const DECOMPRESS = new Map([
  ['gzip', unzipSync],
  ['x-gzip', unzipSync],
  ['deflate', unzipSync],
  ['br', brotliDecompressSync],
]);

/** Codings that change nothing. Some servers put their charset here. */
const UNCODED = new Set(['', 'identity', 'none', 'chunked', 'binary', '8bit', '7bit', 'utf-8', 'utf8']);
export const MAX_CODINGS = 3;

export const TEXT_TYPE = /^text\/|^[^;]*[/+](?:json|xml)\s*(?:;|$)/i;
const XML_TYPE = /^(?:text|application)\/(?:(?!xhtml)[\w.-]+\+)?xml\s*(?:;|$)/i;
const CHARSET = /;\s*charset\s*=\s*"?([^";,\s]+)/i;
/** A declaration that can be read a byte to a character is wrong if it says UTF-16. */
const DECLARED = /^\s*<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-16)([\w.:-]+)/i;

const META_CHARSET = /<meta\s[^>]*charset\s*=\s*["']?(?!utf-16)([\w.:-]+)/i;
/** How far into a body its charset is looked for. */
const HEAD_BYTES = 4096;
const OPENING_BRACE = 0x7b;

export const isXml = (headers: Headers): boolean => XML_TYPE.test(headers['content-type'] ?? '');

export type ReadXml = (text: string) => Body;

export const unreadable = (code: Failure['code'], cause: string): Body => ({
  body: undefined,
  unreadable: { code, message: `The system's reply ${cause}.` },
});
const TOO_LARGE = unreadable(
  'reply_too_large',
  `is larger than ${LIMITS.replyBytes / 2 ** 20} MB; ask for less at a time`,
);

/** What `prepareToRead` has made of a coded reply, until `readBody` takes it. */
const decompressed = new WeakMap<Buffer, Buffer>();

/** A reply's bytes as scrubbed JSON, text or base64, or as XML if `readXml` is given. `received` is undefined when there were too many. */
export function readBody(received: Buffer | undefined, headers: Headers, scrubber: Scrubber, readXml?: ReadXml): Body {
  if (!received) return TOO_LARGE;
  if (received.length === 0) return { body: undefined };
  const bytes = decompressed.get(received) ?? decompress(received, headers, scrubber);
  decompressed.delete(received);
  if (!Buffer.isBuffer(bytes)) return bytes;
  const read = readBytes(bytes, headers, scrubber, readXml);
  return read.unreadable ? { ...read, falseFlag: falseFlagInText(bytes.toString('latin1')) } : read;
}

function readBytes(bytes: Buffer, headers: Headers, scrubber: Scrubber, readXml?: ReadXml): Body {
  const { type, charset, isPage } = formOf(bytes, headers);
  if (charset === undefined) {
    return { body: { content_type: scrubber.text(type), bytes: bytes.length, base64: base64Of(bytes, scrubber) } };
  }
  const text = decodeText(bytes, charset);
  if (typeof text !== 'string') {
    return { ...unreadable('upstream_error', `${text.cause} ${clip(scrubber.text(charset), 40)}`), isPage };
  }
  if (isPage) return { body: scrubber.text(text), isPage };
  const xml = readXml && /^\s*</.test(text) ? readXml(text) : undefined;
  // XML is often labelled as text or HTML, but so is HTML.
  return xml && (!xml.unreadable || isXml(headers)) ? xml : readText(text, type, scrubber);
}

/** Loads what `readBody` will need for these bytes. Nothing for a reply in UTF-8. */
export function prepareToRead(received: Buffer, headers: Headers): Promise<void> | undefined {
  const bytes = decompress(received, headers, NOTHING_TO_SCRUB);
  if (!Buffer.isBuffer(bytes)) return undefined;
  if (bytes !== received) decompressed.set(received, bytes);
  const { charset } = formOf(bytes, headers);
  return charset === undefined || isUtf8Label(charset) ? undefined : loadCharsets();
}

/** What kind of thing the bytes are. Those that are no text have no charset. */
function formOf(bytes: Buffer, headers: Headers): { type: string; charset?: string; isPage: boolean } {
  const label = headers['content-type'];
  const type = label ?? 'application/octet-stream';
  const hasBrace = bytes[0] === OPENING_BRACE;
  const head = hasBrace ? '' : bytes.toString('latin1', 0, HEAD_BYTES);
  const isPage = !hasBrace && isWebPage(bytes);
  const declared = JSON_TYPE.test(type)
    ? undefined
    : (DECLARED.exec(head) ?? (isPage ? META_CHARSET.exec(head) : null))?.[1];
  // JSON or XML that has no label and one bad byte is a damaged text, and not a file.
  const isText = TEXT_TYPE.test(type) || declared || isPage || (!label && (hasBrace || head.startsWith('<')));
  if (!isText) return { type, isPage, charset: isUtf8(bytes) && !bytes.includes(0) ? 'utf-8' : undefined };
  const marked = hasBrace ? undefined : markedAs(bytes);
  return { type, isPage, charset: marked ?? CHARSET.exec(type)?.[1] ?? declared ?? 'utf-8' };
}

/** In the order in which they were applied. */
export function codingsOf(headers: Headers): string[] {
  const {
    'content-encoding': content = '',
    'content-transfer-encoding': mime = '',
    'transfer-encoding': hop = '',
  } = headers;
  if (!content && !mime && !hop) return [];
  const codings = `${content},${mime},${hop}`.toLowerCase().split(',');
  return codings.map((coding) => coding.trim()).filter((coding) => !UNCODED.has(coding));
}

/** Undoes every coding, the last one first. Bytes that are still coded must not pass for the content. */
function decompress(received: Buffer, headers: Headers, scrubber: Scrubber): Buffer | Body {
  const applied = codingsOf(headers);
  if (applied.length > MAX_CODINGS) return unreadable('upstream_error', `has more than ${MAX_CODINGS} encodings`);
  let bytes = received;
  for (const coding of applied.reverse()) {
    const undo = DECOMPRESS.get(coding);
    if (!undo) return unreadable('upstream_error', `is in the unknown encoding ${clip(scrubber.text(coding), 40)}`);
    try {
      bytes = undo(bytes, { maxOutputLength: LIMITS.replyBytes });
    } catch (error) {
      return error instanceof RangeError ? TOO_LARGE : unreadable('upstream_error', `is not valid ${coding}`);
    }
  }
  return bytes;
}

function readText(text: string, type: string, scrubber: Scrubber): Body {
  const declared = JSON_TYPE.test(type);
  // Many systems label their JSON as text or HTML.
  if (declared || /^\s*[[{]/.test(text)) {
    try {
      const value = parseJson(text, LIMITS.nesting);
      return { body: scrubber.suspects(text) ? scrubber.json(value) : value };
    } catch (error) {
      if (error instanceof NestingError) return unreadable('reply_too_large', `is ${error.message}`);
      if (error instanceof NumberError) return unreadable('upstream_error', `cannot be read: ${error.message}`);
      if (declared)
        return text.trim() ? unreadable('upstream_error', 'is labelled as JSON, but is not JSON') : { body: undefined };
    }
  }
  return { body: scrubber.text(text) };
}
