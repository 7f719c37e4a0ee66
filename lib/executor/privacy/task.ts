import { digest } from '../../base/digest.ts';
import type { Json, JsonObject } from '../../base/json.ts';
import type { Refusal } from '../../contract/api/refusal.ts';
import { type Caller, isSamePrincipal, uniqueNameOf } from '../../contract/principal.ts';
import type { Allowed } from '../../guard/call.ts';
import type { Identity } from '../../guard/identify.ts';
import type { Action } from '../../ledger/action.ts';
import type { HiddenValues, TaskName } from '../../ledger/hidden-values.ts';
import type { Call, Run, Runtime, Stores } from '../runtime.ts';
import { finderOf } from './finder.ts';
import { mask } from './mask.ts';
import { type Masker, maskerOf } from './masker.ts';
import { concealRefused } from './refused.ts';
import { bodyOf, concealCall } from './request.ts';
import { sensitiveValuesIn, withValues } from './rules.ts';
import type { Search } from './spans.ts';
import { sentSpellingsOf } from './spellings.ts';
import { concealStored, type RecordSources, underCurrentPolicies } from './stored.ts';
import { KEPT_LENGTH, SHORTEST_MATCH } from './values.ts';

/**
 * A value that one action of a task hides stays hidden where another request of the task repeats it. An agent must not
 * be able to test a guess by seeing whether it is masked. So a value that the agent itself gave is masked for everyone
 * before its request is recorded, and any other only in the log and when someone else reads the record.
 */

type InTask = { caller: Caller; task_id: string };

const giverOf = (caller: Caller): string => digest(JSON.stringify([uniqueNameOf(caller), caller.user])).slice(0, 10);

export function givenBy(caller: Caller, { values }: HiddenValues): string[] {
  const giver = giverOf(caller);
  return values.flatMap(([value, from]) => (from === giver ? value : []));
}

export const allOf = ({ values }: HiddenValues): string[] => values.map(([value]) => value);

/** The values that `whole` repeats, as it spells them. */
function repeatedIn(whole: Json, values: string[]): Set<string> {
  const repeated = new Set<string>();
  const find = finderOf(values, sentSpellingsOf);
  const search: Search = (text) =>
    find(text, SHORTEST_MATCH, (start, end) => repeated.add(text.slice(start, Math.min(end, start + KEPT_LENGTH))));
  if (values.length > 0)
    mask(whole, { fields: new Map(), phones: false, inText: search, inNumber: search, inKey: search });
  return repeated;
}

/** What a request says in its own words. */
function wordsOf(text: string): Json {
  const body = bodyOf(text);
  return body ? Object.values({ ...body, ability_id: null, tool: null, task_id: null }) : text;
}

/** `given` says that the caller gave these values itself. A task that hides nothing pays for none of this. */
async function remember(
  { ledger, loops }: Runtime,
  { caller, task_id }: InTask,
  values: Iterable<string>,
  given = false,
): Promise<void> {
  const longEnough = [...values].filter((value) => value.length >= SHORTEST_MATCH);
  if (longEnough.length === 0) return;
  await Promise.all([
    ledger.hiddenValues.add({ tenant: caller.tenant, task_id }, longEnough, given ? giverOf(caller) : undefined),
    loops.markHiding(caller, task_id),
  ]);
}

/** After an attempt. A failure here must not cost the attempt's verdict. */
export async function rememberFound(runtime: Runtime, { action, masker }: Run): Promise<void> {
  const { id: action_id, caller, task_id, origin, privacy } = action;
  if (!task_id || !masker) return;
  await remember(runtime, { caller, task_id }, [...((origin && privacy?.values) ?? []), ...masker.found()]).catch(
    (error) => runtime.log.error('hidden_values_not_stored', error, { action_id }),
  );
}

/** Before a call is masked: adds what it repeats of its task's hidden values. */
async function recall({ ledger }: Stores, call: Call, task_id: string): Promise<void> {
  const { caller } = call.identity;
  const hidden = await ledger.hiddenValues.read({ tenant: caller.tenant, task_id });
  const words = wordsOf(call.text);
  call.privacy = withValues(call.privacy, repeatedIn(words, givenBy(caller, hidden)));
  const repeated = repeatedIn(words, allOf(hidden));
  if (repeated.size > 0) call.logMasker = maskerOf({}, repeated);
}

/** `hides` says that the caller's part of the task has hidden something before. */
export async function concealCallInTask(runtime: Runtime, call: Call, allowed: Allowed, hides: boolean): Promise<void> {
  const task = { caller: call.identity.caller, task_id: call.request.task_id as string };
  if (hides) await recall(runtime, call, task.task_id);
  await concealCall(runtime.catalog, call, allowed);
  if (!call.privacy?.sensitive) return;
  const given = sensitiveValuesIn(call.privacy, call.request.params ?? {});
  // The caller has not seen a param that came `from` elsewhere.
  const filled = [...sensitiveValuesIn(call.privacy, allowed.params)].filter((value) => !given.has(value));
  await Promise.all([remember(runtime, task, given, true), remember(runtime, task, filled)]);
}

/** Like `concealRefused`. `flooding` spares the ledger a write for each call of a caller that is over its limit. */
export async function concealRefusedInTask(
  runtime: Runtime,
  call: Call,
  refusal: Refusal,
  flooding: boolean,
): Promise<JsonObject | undefined> {
  const task = { caller: call.identity.caller, task_id: call.request.task_id as string };
  const logged = (error: unknown): void => runtime.log.error('hidden_values_not_stored', error, { action_id: call.id });
  await recall(runtime, call, task.task_id).catch(logged);
  const sealed = await concealRefused(runtime.catalog, call, refusal);
  if (call.privacy?.sensitive && !flooding) {
    await remember(runtime, task, sensitiveValuesIn(call.privacy, call.request.params ?? {}), true).catch(logged);
  }
  return sealed;
}

/** For the log lines of the reads that an action makes later, when the call that knew the task's values has ended. */
export async function logMaskerFor({ ledger }: Stores, { caller, task_id }: Action): Promise<Masker | undefined> {
  const values = task_id ? allOf(await ledger.hiddenValues.read({ tenant: caller.tenant, task_id })) : [];
  return values.length > 0 ? maskerOf({}, values) : undefined;
}

/** The task whose hidden values this viewer must not see in a record. */
function guardedTaskOf(viewer: Identity, { caller, task_id }: Action): TaskName | undefined {
  return task_id && !isSamePrincipal(viewer.caller, caller) ? { tenant: caller.tenant, task_id } : undefined;
}

/** `asSeenBy` for any of these records, with one read for all their tasks. */
export async function allAsSeenBy(
  sources: RecordSources,
  viewer: Identity,
  all: Action[],
): Promise<(stored: Action) => Promise<Action>> {
  const hiddenOf = await sources.ledger.hiddenValues.readMany(all.flatMap((each) => guardedTaskOf(viewer, each) ?? []));
  return (stored) => asSeenBy(sources, viewer, stored, hiddenOf);
}

/** The record as this viewer may see it. It is for showing, and must never be stored. */
export async function asSeenBy(
  sources: RecordSources,
  viewer: Identity,
  stored: Action,
  hiddenOf?: (task: TaskName) => HiddenValues,
): Promise<Action> {
  const { ledger } = sources;
  const action = await underCurrentPolicies(sources, stored);
  const task = guardedTaskOf(viewer, action);
  if (!task) return action;
  const hidden = hiddenOf?.(task) ?? (await ledger.hiddenValues.read(task));
  const input = hidden.values.length > 0 ? await ledger.parts.findInputOf(action) : undefined;
  if (!input) return action;
  const repeated = repeatedIn([action.intent ?? '', wordsOf(input.request)], allOf(hidden));
  if (repeated.size === 0 && !hidden.full) return action;

  const privacy = { ...action.privacy, values: [...(action.privacy?.values ?? []), ...repeated] };
  // An intent may repeat one of the values that were not kept.
  return concealStored({ ...action, privacy }, input, maskerOf({}, repeated), hidden.full);
}
