import { isContainer, isObject, type Json, type JsonObject } from '../base/json.ts';
import { isNumeric, plainNumber } from '../base/numbers.ts';
import type { Path } from './problem.ts';

/** Some fields only ever become text, so a number there keeps its spelling: the header `1.10` is not `1.1`. */

const TEXT_FIELDS = [
  'version',
  'headers',
  'postgres.settings',
  'auth.request.query',
  'auth.request.headers',
  ...['auth', 'also_auth.*'].flatMap((auth) => [`${auth}.add_headers`, `${auth}.add_query`]),
  ...['path', 'query', 'headers', 'cookies', 'soap.header'].map((place) => `action_template.${place}`),
].map((field) => field.split('.'));

const TOP_FIELDS = new Set(TEXT_FIELDS.map(([top]) => top));

export function isText(document: JsonObject, path: Path): boolean {
  const at = (...steps: Path): Json | undefined => valueIn(document, steps);
  const isWithin = (field: string[]): boolean => field.every((step, i) => step === '*' || step === path[i]);
  // A field may be sent as JSON inside a query or a form.
  if (path[0] === 'action_template' && at('action_template', 'styles', ...path.slice(1, 3), 'content_type'))
    return false;
  if (isWithin(['auth', 'request', 'body'])) return at('auth', 'request', 'encoding') === 'form';
  if (!isWithin(['action_template', 'body'])) return TEXT_FIELDS.some(isWithin);
  const encoding = at('action_template', 'soap') ? 'xml' : at('action_template', 'encoding');
  // A mapping in a multipart or text body goes as JSON.
  if (encoding === 'multipart') return path.slice(3).every((step) => typeof step === 'number');
  return encoding === 'form' || encoding === 'xml' || (encoding === 'text' && path.length === 2);
}

function valueIn(value: Json | undefined, path: Path): Json | undefined {
  return path.reduce((holder, step) => (isContainer(holder) ? (holder as JsonObject)[step] : undefined), value);
}

/** `asWritten` gives the document again with each number as its text. That is slow, so it is asked only if need be. */
export function withSpellings(document: JsonObject, asWritten: () => Json): Json {
  let written: Json | undefined;
  const path: Path = [];
  const inner = (child: Json, step: string | number): Json => {
    path.push(step);
    const result = visit(child);
    path.pop();
    return result;
  };
  // It copies only what changes, since an alias may use the same mapping in a JSON body.
  function visit(value: Json): Json {
    if (isNumeric(value) && isText(document, path)) {
      written ??= asWritten();
      const text = valueIn(written, path);
      return typeof text === 'string' && text !== plainNumber(value) ? text : value;
    }
    if (Array.isArray(value)) {
      const items = value.map(inner);
      return items.every((item, at) => item === value[at]) ? value : items;
    }
    if (!isObject(value)) return value;
    let result = value;
    for (const key of Object.keys(value)) {
      // Most of an imported document is its schemas, where no number is text.
      if (path.length === 0 && !TOP_FIELDS.has(key)) continue;
      const child = inner(value[key] as Json, key);
      if (child !== value[key]) result = { ...result, [key]: child };
    }
    return result;
  }
  return visit(document);
}
