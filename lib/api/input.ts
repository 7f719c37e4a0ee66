import type * as z from 'zod';
import { isObject, type Json, type JsonObject, NestingError, parseJson } from '../base/json.ts';
import { scanJson } from '../base/json-scan.ts';
import { NumberError } from '../base/numbers.ts';
import { clip, nearest } from '../base/text.ts';
import { wordIssue } from '../base/zod-issues.ts';
import { describeFields, Refusal } from '../contract/api/refusal.ts';
import type { FieldProblem } from '../contract/api/replies/reply.ts';
import { LIMITS } from '../contract/limits.ts';
import type { HttpEvent } from './http.ts';

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function bodyText({ body = '', isBase64Encoded }: HttpEvent, maxBytes: number): string | Refusal {
  const bytes = Buffer.byteLength(body, isBase64Encoded ? 'base64' : 'utf8');
  if (bytes > maxBytes) {
    return new Refusal('too_large', `The request has ${bytes} bytes; the limit is ${maxBytes}.`, 'Send less at once.');
  }
  try {
    return isBase64Encoded ? utf8.decode(Buffer.from(body, 'base64')) : body.replace(/^\uFEFF/, '');
  } catch {
    return new Refusal('malformed_request', 'The request is not UTF-8 text.', 'Send the JSON as UTF-8.');
  }
}

/** `what` names the text in a refusal. */
export function parseBody(text: string, maxDepth: number = LIMITS.nesting, what = 'The request'): Json | Refusal {
  try {
    return parseJson(text || '{}', maxDepth);
  } catch (error) {
    if (error instanceof NumberError)
      return new Refusal('malformed_request', `In the request, ${error.message}.`, 'Send it as a string.');
    if (error instanceof NestingError) return tooDeep(maxDepth);
    // The parser's own message quotes the text, which may hold a secret.
    const at = scanJson(text).faultAt ?? 0;
    const where = at < text.length ? `it goes wrong at character ${at + 1}` : 'it ends too early';
    return new Refusal('malformed_request', `${what} is not valid JSON: ${where}.`, 'Send one JSON object.');
  }
}

/** A tool call's arguments. Some clients write null or an empty text for none, and some pass on their model's JSON text. */
export function parseArguments(given: Json | undefined, maxDepth?: number): JsonObject | Refusal {
  const value = typeof given === 'string' ? parseBody(given.trimEnd(), maxDepth, 'arguments') : (given ?? {});
  if (value instanceof Refusal || isObject(value)) return value;
  const next = 'Call again with all the arguments as one JSON object.';
  return new Refusal('malformed_request', 'arguments is not a JSON object.', next);
}

export function tooDeep(levels: number): Refusal {
  return new Refusal('too_large', `The request is nested more than ${levels} levels deep.`, 'Send flatter params.');
}

function wordRequestIssue(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return 'is required';
  if (issue.code === 'invalid_type' && issue.expected === 'object') return 'must be a JSON object';
  return (
    wordIssue(issue) ??
    (issue.code === 'invalid_format' ? `must have the form ${issue.pattern ?? issue.format}` : 'is not valid')
  );
}

/** Checks a body or a query against its schema, naming every bad field by a path of at most `depth` keys. */
export function conform<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  depth?: number,
): z.output<Schema> | Refusal {
  // Any option makes zod several times slower, so our own wording is asked for only once the value has failed.
  const plain = schema.safeParse(value);
  const result = plain.success ? plain : schema.safeParse(value, { error: wordRequestIssue });
  if (result.success) return result.data;
  const known = Object.keys((schema as unknown as z.ZodObject).shape ?? {});
  const fields = result.error.issues.flatMap((issue): FieldProblem[] => {
    if (issue.code !== 'unrecognized_keys')
      return [{ path: issue.path.slice(0, depth).join('.') || 'the request', problem: issue.message }];
    return issue.keys.slice(0, 20).map((key) => {
      const [near] = nearest(key, known);
      const hint = near ? `did you mean ${near}?` : `the fields are ${known.join(', ')}`;
      return { path: clip([...issue.path, key].join('.'), 200), problem: `is not a known field (${hint})` };
    });
  });
  const shown = fields.slice(0, 20);
  return new Refusal('malformed_request', describeFields(shown), 'Correct the request and send it again.', {
    fields: shown,
  });
}

export function readBody<Schema extends z.ZodType>(
  event: HttpEvent,
  schema: Schema,
  { maxBytes = LIMITS.requestBytes, maxDepth }: { maxBytes?: number; maxDepth?: number } = {},
): z.output<Schema> | Refusal {
  const text = bodyText(event, maxBytes);
  const value = text instanceof Refusal ? text : parseBody(text, maxDepth);
  return value instanceof Refusal ? value : conform(schema, value);
}

export function readQuery<Schema extends z.ZodType>(event: HttpEvent, schema: Schema): z.output<Schema> | Refusal {
  return conform(schema, Object.fromEntries(new URLSearchParams(event.rawQueryString)));
}
