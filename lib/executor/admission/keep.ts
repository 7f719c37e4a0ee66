import { type JsonObject, parseJson } from '../../base/json.ts';
import { isForNow, Refusal } from '../../contract/api/refusal.ts';
import type { Reply } from '../../contract/api/replies/reply.ts';
import type { ReachRequest } from '../../contract/api/request.ts';
import { passCatalog } from '../../guard/guard.ts';
import { stopOf } from '../../guard/stops.ts';
import { givenParamsOf } from '../../guard/validate.ts';
import type { Action } from '../../ledger/action.ts';
import { identityNow } from '../asker.ts';
import { dispatch, logFieldsOf, move } from '../commit.ts';
import { admitKept, failByGuard, waitOut } from '../lifecycle/waiting.ts';
import { concealRefused } from '../privacy/refused.ts';
import { replyOf } from '../results.ts';
import type { Call, Run, Runtime } from '../runtime.ts';
import { clear } from './clear.ts';
import { draft, pinned } from './draft.ts';
import { logCall } from './record-call.ts';
import { refuse } from './refuse.ts';
import { dueCallOf } from './schedule.ts';

/**
 * A call that the guard refuses for now, and whose sender may never repeat it, is kept: it is stored `unadmitted`, and
 * goes through admission again, under the catalog of that moment, until the guard admits it or refuses it for good.
 */

const DAY_MS = 86_400_000;

/** The caller's own limit comes before the catalog, which may have a reason that no wait would cure. */
async function weightiest(runtime: Runtime, call: Call, refusal: Refusal): Promise<Refusal> {
  const allowed = call.entry || !isForNow(refusal) ? undefined : await passCatalog(runtime, call);
  return allowed instanceof Refusal ? allowed : refusal;
}

/** Stops a call at its first admission. `calls` is how many calls to its ability may be kept in a day. */
export async function keepOrRefuse(runtime: Runtime, call: Call, given: Refusal, calls: number): Promise<Reply> {
  const { ledger, windows, catalog, log } = runtime;
  const refusal = await weightiest(runtime, call, given);
  const { entry, id } = call;
  if (!entry || !isForNow(refusal) || (await ledger.get(id))) return refuse(runtime, call, refusal);
  const isFull = (await windows.take({ key: `kept/${entry.ability_id}`, calls, windowMs: DAY_MS }, id)) > 0;
  if (isFull) return refuse(runtime, call, refusal);

  await concealRefused(catalog, call, refusal);
  const action = draft(call, 'queued', { summary: '' });
  Object.assign(action, { entry: pinned(entry), unadmitted: true });
  if (call.masker) action.input = { request: call.text, sealed: call.request.params as JsonObject };
  const kept = await ledger.parts.withInputStored(keptFor(action, refusal));
  try {
    const { action: stored, won } = await ledger.create(kept);
    if (!won) return replyOf(stored, true);
    await dispatch(runtime, stored);
    logCall(runtime, call, stored, true);
    return replyOf(stored);
  } catch (error) {
    log.error('call_interrupted', error, logFieldsOf(kept));
    const next = 'Repeat the call with the same idempotency key.';
    const summary = 'The gateway lost touch with its ledger, so it is not known whether the call was kept.';
    return { status: 'unknown', summary, error: { code: 'interrupted', retryable: true, next } };
  }
}

const keptFor = (action: Action, refusal: Refusal): Action => waitOut({ ...action, stop: stopOf(refusal) }, refusal);

/** The step `admit`. */
export async function askAgain(runtime: Runtime, run: Run): Promise<void> {
  const { action, params, published, until } = run;
  const { ability_id, namespace } = published.entry;
  if (action.origin) return askAgainForParent(runtime, run);
  // The id may have been dropped since, and taken by another namespace.
  if ((await runtime.catalog.find(ability_id))?.entry.namespace !== namespace) {
    const gone = new Refusal('unknown_ability', `${ability_id} is no longer published.`, "Tell the catalog's owner.");
    await move(runtime, run, (current) => failByGuard(current, published, gone, gone.summary));
    return;
  }
  const [input, identity] = await Promise.all([runtime.ledger.parts.inputOf(action), identityNow(runtime, action)]);
  const request = { ...(parseJson(input.request) as ReachRequest), params };
  const { id, trace } = action;
  await admitAgain(runtime, run, {
    id,
    identity,
    request,
    text: input.request,
    trace,
    keyed: true,
    queued: true,
    until,
    ...(action.run_at !== undefined && dueCallOf(run, input)),
  });
}

/** A step that has waited for its facts keeps the version and the context that it was started with. */
async function askAgainForParent(runtime: Runtime, run: Run): Promise<void> {
  const { action, published: pinned, until } = run;
  const { id, ability_id = '', intent, task_id, origin, held, context = {}, history, privacy, trace } = action;
  const [input, identity] = await Promise.all([runtime.ledger.parts.inputOf(action), identityNow(runtime, action)]);
  await admitAgain(runtime, run, {
    id,
    identity,
    request: { intent, ability_id, params: givenParamsOf(run), task_id },
    text: input.request,
    origin,
    pinned,
    held,
    context,
    history: { ...history, tags: undefined, since: history?.since ?? action.created_at },
    privacy,
    trace,
    keyed: true,
    queued: true,
    until,
  });
}

/** Stores what the guard now says of a kept call. Whichever instance does so first decides, so it is admitted once. */
async function admitAgain(runtime: Runtime, kept: Run, asked: Call): Promise<void> {
  const call = { ...asked, kept };
  // It was looked at for twins when it arrived, and the guard does not take its own record for a repeat.
  const outcome = (await clear(runtime, call)) as Run | Refusal;
  const before = kept.action;
  const target = before.run_at && !(outcome instanceof Refusal) && outcome.action.target;
  if (target) {
    await runtime.ledger.dueWrites.add(before.id, target).catch(async (error) => {
      await runtime.quotas.refund(outcome.action.charges);
      throw error;
    });
  }
  if (outcome instanceof Refusal) {
    const refusal = await weightiest(runtime, call, outcome);
    await concealRefused(runtime.catalog, call, refusal);
    const message = call.masker?.text(refusal.summary) ?? refusal.summary;
    // A step or a scheduled call waits for a pause, a limit or a system, but not for a quota.
    const waits = isForNow(refusal) && !((call.origin || before.run_at) && refusal.code === 'quota_exceeded');
    kept.tags = refusal.tags;
    await move(runtime, kept, (current) =>
      waits ? keptFor(current, refusal) : failByGuard(current, kept.published, refusal, message),
    );
  } else if (await move(runtime, kept, (current) => admitKept(current, outcome.action))) {
    const { published, params, facts, prepared, masker } = outcome;
    Object.assign(kept, { published, params, facts, prepared, masker });
    // Admission fills the params in, so a large input is stored anew.
    await runtime.ledger.parts.releaseInput(before, kept.action);
  } else await runtime.quotas.refund(outcome.action.charges);
}
