import { isObject, type Json, setOwn, stringifyJson } from '../../contract/json.ts';
import { TRANSPORT_HEADERS } from '../../contract/system.ts';
import { demand, evaluate, partsOf, render, type Scope, textOf } from '../../expressions/template.ts';
import type { Call } from '../connector.ts';
import type { Headers } from '../exchange.ts';
import { credentialHeaderOf, withoutCredentialParam } from './auth.ts';
import {
  encodeComponent,
  encodeHeader,
  encodeLiteral,
  encodePairs,
  encodeSegment,
  UnsendableError,
  wellFormed,
} from './encode.ts';
import { joinQueries } from './target.ts';

/** A request before it has a base URL or a credential. Every part is encoded. */
export type HttpRequest = {
  method: string;
  path: string;
  query: string;
  headers: Headers;
  body: string | undefined;
  /** The body as a person should see it. */
  shown: Json | undefined;
};

const CONTENT_TYPES = {
  json: 'application/json',
  form: 'application/x-www-form-urlencoded',
  text: 'text/plain; charset=utf-8',
};

const DOT_SEGMENT = /(?:^|\/)(?:\.|%2e){1,2}(?:\/|$)/i;

/** Throws an ExpressionError or an UnsendableError. */
export function buildRequest({ ability, system, scope, actionId }: Call): HttpRequest {
  const template = ability.action_template;
  const target = fillUrl(template.path, scope, false);
  const mark = target.includes('?') ? target.indexOf('?') : target.length;
  const path = target.slice(0, mark);
  if (DOT_SEGMENT.test(path)) throw new UnsendableError('must not make a "." or ".." segment', template.path);
  const query = joinQueries(target.slice(mark + 1), fillPairs(template.query, scope, 'omit'));

  const shown = fillBody(template, scope);
  const body = shown === undefined ? undefined : template.encoding === 'json' ? stringifyJson(shown) : textOf(shown);

  const headers: Headers = { accept: 'application/json, */*;q=0.5', 'user-agent': 'agent-reach' };
  if (body !== undefined) headers['content-type'] = CONTENT_TYPES[template.encoding];
  const credentialHeader = credentialHeaderOf(system.auth);
  addHeaders(headers, system.headers, scope, credentialHeader);
  addHeaders(headers, template.headers, scope, credentialHeader);
  if (system.idempotency_header && ability.effect === 'write')
    headers[system.idempotency_header.toLowerCase()] = actionId;

  return { method: template.method, path, query: withoutCredentialParam(query, system.auth), headers, body, shown };
}

/** Runs `work`, and names the template in what it throws. */
function from<T>(source: Json, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof UnsendableError) error.source ??= textOf(source);
    throw error;
  }
}

/** Values are path segments up to the author's first `?`, and query values after it. */
function fillUrl(template: string, scope: Scope, startsInQuery: boolean): string {
  let inQuery = startsInQuery;
  let result = '';
  for (const part of partsOf(template)) {
    if ('text' in part) {
      result += encodeLiteral(part.text);
      inQuery ||= part.text.includes('?');
    } else {
      const value = demand(part.expression, scope);
      result += from(part.expression, () => (inQuery ? encodeComponent(textOf(value)) : encodeSegment(value)));
    }
  }
  return result;
}

/** A query or a form: an object, one `${…}` that gives an object, or text such as `a=${…}&b=1`. */
function fillPairs(template: Json | undefined, scope: Scope, nulls: 'omit' | 'empty'): string {
  if (template === undefined) return '';
  let fields: Json | undefined;
  if (typeof template === 'string') {
    const [first, second] = partsOf(template);
    if (!first || second || 'text' in first) return fillUrl(template, scope, true).replace(/^\?/, '');
    fields = evaluate(first.expression, scope);
  } else {
    fields = render(template, scope);
  }
  if (fields === undefined || fields === null) return '';
  return from(template, () => {
    if (!isObject(fields)) throw new UnsendableError('must be an object, to be sent as a query or a form');
    return encodePairs(fields, nulls);
  });
}

function fillBody({ body, encoding }: Call['ability']['action_template'], scope: Scope): Json | undefined {
  if (body === undefined) return undefined;
  if (encoding === 'form') return fillPairs(body, scope, 'empty').replaceAll('%20', '+');
  const value = render(body, scope);
  return encoding === 'json' || value === undefined ? value : from(body, () => wellFormed(textOf(value ?? '')));
}

function addHeaders(headers: Headers, templates: Call['system']['headers'], scope: Scope, reserved?: string): void {
  if (!templates) return;
  for (const [given, template] of Object.entries(templates)) {
    const name = given.toLowerCase();
    if (name === reserved || TRANSPORT_HEADERS.has(name)) continue;
    const value = render(template, scope);
    if (value !== undefined && value !== null)
      setOwn(
        headers,
        name,
        from(template, () => encodeHeader(value)),
      );
  }
}
