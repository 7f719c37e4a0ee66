import { isObject, type Json } from '../../contract/json.ts';
import { LIMITS } from '../../contract/limits.ts';
import { Refusal } from '../../contract/refusal.ts';
import { type ReachRequest, reachRequestSchema } from '../../contract/request.ts';
import { clip } from '../../contract/text.ts';
import { limitPrincipal } from '../../executor/admit.ts';
import { refuse } from '../../executor/refuse.ts';
import { keyedId, randomId } from '../../ledger/ids.ts';
import { answer } from '../http.ts';
import { bodyText, conform, parseBody } from '../input.ts';
import type { Route } from './route.ts';

export const reach: Route = async (runtime, { event, identity, until }) => {
  const text = bodyText(event, LIMITS.requestBytes);
  // The request and its params are one level each above the params' own nesting.
  const body = text instanceof Refusal ? text : parseBody(text, LIMITS.nesting + 1);
  const request = body instanceof Refusal ? body : readRequest(body, event.headers['idempotency-key']);

  if (request instanceof Refusal) {
    const arrived = text instanceof Refusal ? clip(event.body ?? '', 2000) : text;
    const call = { id: randomId(), identity, request: salvage(body), text: arrived, keyed: false, until };
    return answer(await refuse(runtime, call, (await limitPrincipal(runtime, call)) ?? request));
  }
  const key = request.dry_run ? undefined : request.idempotency_key;
  const id = key ? keyedId(identity.caller, key) : randomId();
  return answer(
    (await runtime.admit({ id, identity, request, text: text as string, keyed: Boolean(key), until })).reply,
  );
};

function readRequest(body: Json, header: string | undefined): ReachRequest | Refusal {
  if (header === undefined || !isObject(body)) return conform(reachRequestSchema, body);
  const key = /^".*"$/.test(header) ? header.slice(1, -1).replace(/\\(["\\])/g, '$1') : header;
  if ((body.idempotency_key ?? key) === key) return conform(reachRequestSchema, { ...body, idempotency_key: key });
  return new Refusal('malformed_request', 'The Idempotency-Key header and idempotency_key differ.', 'Send only one.');
}

/** What the record of a malformed request can still say about it. */
function salvage(body: Json | Refusal): ReachRequest {
  const field = (name: string): string | undefined => {
    const value = body instanceof Refusal || !isObject(body) ? undefined : body[name];
    return typeof value === 'string' ? clip(value, 255) : undefined;
  };
  return { ability_id: field('ability_id') ?? '', intent: field('intent'), task_id: field('task_id') };
}
