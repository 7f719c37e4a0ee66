import { type JsonObject, stringifyJson } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import { Refusal, type RefusalCode, refuseFor } from '../../contract/api/refusal.ts';
import type { Receipt, Reply } from '../../contract/api/replies/reply.ts';
import type { Entry } from '../../contract/catalog/entry.ts';
import { type Event, KEPT_PER_DAY, secretsOfEvent } from '../../contract/catalog/event.ts';
import { callerOf } from '../../contract/principal.ts';
import { keepOrRefuse } from '../../executor/admission/keep.ts';
import { unavailable } from '../../executor/admit.ts';
import type { Call, Runtime } from '../../executor/runtime.ts';
import { holds, render, renderText } from '../../expressions/template.ts';
import type { Identity } from '../../guard/identify.ts';
import { withGroups } from '../../guard/membership.ts';
import { holdsByKind } from '../../guard/permit.ts';
import { tryEvaluate } from '../../guard/rules.ts';
import { eventId } from '../../ledger/ids.ts';
import { answer, type HttpEvent, type HttpResult, json } from '../http.ts';
import { acknowledge, challengeIn, isCertificateCheck } from '../webhooks/answers.ts';
import { coversTime } from '../webhooks/signature.ts';
import { type Verified, verifyWebhook } from '../webhooks/verify.ts';
import type { OpenRoute } from './route.ts';

/** `POST /v1/events/{name}`. A sender may never repeat what it has sent, and is shown nothing of the ability's. */
export const events: OpenRoute = {
  async open(runtime, { event, path, until }) {
    const name = path.name as string;
    const { result, response } = await answerTo(runtime, name, event, until).catch((error) => {
      runtime.log.error('event_failed', error);
      return refused(unavailable());
    });
    const { status, action_id, code, summary } = { status: 'refused', ...result } as Partial<Receipt & Refusal>;
    const source = event.requestContext.http.sourceIp;
    // What is wrong with a payload may quote it.
    const cause = code === 'invalid_params' || code === 'malformed_request' ? undefined : summary;
    runtime.log.line('event', { name: clip(name, 200), status, action_id, code, summary: cause, source });
    return response;
  },
};

type Answered = { result: Receipt | Refusal; response: HttpResult };

const refused = (result: Refusal): Answered => ({ result, response: answer(result) });

async function answerTo(runtime: Runtime, name: string, http: HttpEvent, until: number): Promise<Answered> {
  const published = await runtime.catalog.find(name);
  const declared = published?.ability.event;
  if (!published || !declared) {
    const next = 'Use the id of an ability that has event.';
    return refused(new Refusal('not_found', `There is no event ${clip(name, 200)}.`, next));
  }
  const { entry } = published;
  const { signature } = declared;
  const secrets = await Promise.all(secretsOfEvent(declared).map((name) => runtime.readSecret(entry.namespace, name)));
  const event = verifyWebhook(http, signature, secrets);
  if (event instanceof Refusal) return refused(event);
  const challenge = challengeIn(event, signature);
  if (challenge !== undefined) return { result: { status: 'ignored' }, response: json({ challenge }) };
  const result: Receipt | Refusal = isCertificateCheck(event, signature)
    ? { status: 'ignored' }
    : await take(runtime, entry, declared, event, until);
  return result instanceof Refusal ? refused(result) : { result, response: acknowledge(result, signature) };
}

async function take(
  runtime: Runtime,
  entry: Entry,
  declared: Event,
  event: Verified,
  until: number,
): Promise<Receipt | Refusal> {
  const mapped = map(declared, event);
  if (!mapped || mapped instanceof Refusal) return mapped ?? { status: 'ignored' };

  const id = eventId(entry, mapped.key);
  if (coversTime(declared.signature)) return start(runtime, entry, declared, id, mapped, until);
  const { ledger, log } = runtime;
  if (await ledger.deliveries.has(id)) return { status: 'replayed', action_id: id };
  const receipt = await start(runtime, entry, declared, id, mapped, until);
  // After the action, so that a crash between the two cannot lose the event.
  if (!(receipt instanceof Refusal))
    await ledger.deliveries.add(id).catch((error) => log.error('delivery_not_stored', error));
  return receipt;
}

type Mapped = { key: string; params: JsonObject };

async function start(
  runtime: Runtime,
  entry: Entry,
  declared: Event,
  id: string,
  mapped: Mapped,
  until: number,
): Promise<Receipt | Refusal> {
  const identity = await identityFor(runtime, entry, declared);
  if (identity instanceof Refusal) {
    return (await runtime.ledger.get(id)) ? { status: 'replayed', action_id: id } : identity;
  }
  const key = clip(mapped.key, 200);
  const request = {
    intent: `The event ${key} arrived.`,
    ability_id: entry.ability_id,
    params: mapped.params,
    idempotency_key: key,
  };
  const onRefusal: Call['onRefusal'] = (...refused) => keepOrRefuse(...refused, declared.keep_per_day ?? KEPT_PER_DAY);
  const call = { id, identity, request, text: stringifyJson(request), keyed: true, queued: true, until, onRefusal };
  return receiptOf(id, (await runtime.admit(call)).reply);
}

/** Nothing for an event that `when` turns down. */
function map({ when, id, params = {} }: Event, event: Verified): Mapped | Refusal | undefined {
  const { value, problem } = tryEvaluate(() => {
    if (when !== undefined && !holds(when, { event })) return undefined;
    const key = id === undefined ? event.id : renderText(id, { event });
    return { key, params: render(params, { event }) as JsonObject };
  });
  // Events with an empty id would share one idempotency key, and all but the first would be taken for repeats.
  const cause = problem ?? (value && ['', 'null'].includes(value.key) ? 'its id is empty' : undefined);
  if (cause === undefined) return value;
  return new Refusal('invalid_params', `The event could not be read: ${cause}.`, "Tell the ability's publisher.");
}

/** A publisher chooses the name, so it counts only where an admin has lent that principal to this very event. */
async function identityFor(
  { principals, catalog }: Runtime,
  entry: Entry,
  { as: name }: Event,
): Promise<Identity | Refusal> {
  const key = await principals.byName(name);
  const principal = key && withGroups(await catalog.groups(), key, { caller: callerOf(key) });
  const permission = `event:${entry.ability_id}`;
  if (principal?.namespace === entry.namespace && holdsByKind(principal, permission)) {
    return { principal, caller: callerOf(principal) };
  }
  const next = `Ask an admin for a key named ${name} in the namespace ${entry.namespace}, with the grant ${permission}.`;
  return new Refusal('forbidden', `This event may not run as ${name}.`, next, { permission });
}

function receiptOf(action_id: string, { status, replayed, error, action_id: record }: Reply): Receipt | Refusal {
  // A mismatch is a repeat too: this event id was taken before, and a changed catalog or body now gives other params.
  if (replayed || error?.code === 'idempotency_mismatch') return { status: 'replayed', action_id };
  if (error?.code === 'interrupted') {
    return refuseFor(2000, 'system_unavailable', 'The event may not have been stored. A repeat will not double it.');
  }
  if (status !== 'refused') return { status: 'accepted', action_id };
  // The guard's own words may quote what a check looked up.
  const code = error?.code as RefusalCode;
  const summary = `The guard refused the event.${record ? ` An admin can see why in ${record}.` : ''}`;
  const seconds = error?.retry_after_seconds;
  return seconds
    ? refuseFor(seconds * 1000, code, summary)
    : new Refusal(code, summary, 'A repeat would be refused too.');
}
