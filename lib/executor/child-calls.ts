import { setTimeout as sleep } from 'node:timers/promises';
import { type JsonObject, stringifyJson } from '../base/json.ts';
import { union } from '../base/lists.ts';
import { traceIdOf } from '../base/trace.ts';
import type { ReplyBudget } from '../connectors/connector.ts';
import type { ReachRequest } from '../contract/api/request.ts';
import { urlsOf } from '../contract/catalog/defaults.ts';
import { LIMITS } from '../contract/limits.ts';
import type { Filled } from '../expressions/scopes.ts';
import type { CallResult, LookUp } from '../guard/checks.ts';
import { historyAfter } from '../guard/history.ts';
import { isHeld, originOf } from '../guard/origins.ts';
import type { Action, Origin } from '../ledger/action.ts';
import { randomId } from '../ledger/ids.ts';
import { withoutGrants } from './asker.ts';
import { sizeOf } from './output/truncate.ts';
import { inheritedFrom, merge, withValues } from './privacy/rules.ts';
import { logMaskerFor } from './privacy/task.ts';
import { leavesOf } from './privacy/values.ts';
import type { Call, CallRun, Runtime } from './runtime.ts';

/** Calls that one action makes on its own behalf. */

export type Parent = Pick<
  Action,
  'id' | 'caller' | 'entry' | 'task_id' | 'intent' | 'origin' | 'held' | 'context' | 'privacy' | 'trace' | 'history'
> &
  Partial<Pick<Action, 'created_at' | 'charges'>> &
  Pick<Call, 'logMasker' | 'reservations'>;

export type Target = { ability_id: string } & Filled & Pick<Call, 'pinned' | 'budget'>;

export function childCall(
  parent: Parent,
  kind: Origin['kind'],
  { ability_id, params, hidden, pinned, budget }: Target,
  rest: Pick<Call, 'id' | 'identity' | 'until' | 'queued'>,
): Call {
  const request: ReachRequest = { intent: parent.intent, ability_id, params, task_id: parent.task_id };
  const origin = originOf(parent, kind);
  const privacy = hidden
    ? withValues(merge(parent.privacy, { sensitive: hidden.params }), leavesOf(hidden.values))
    : parent.privacy;
  return {
    ...rest,
    request,
    text: stringifyJson(request),
    origin,
    pinned,
    budget,
    keyed: kind !== 'lookup',
    forRead: kind === 'lookup' || (kind !== 'notify' && parent.entry?.effect === 'read'),
    held: isHeld(parent, kind),
    context: parent.context ?? {},
    // Whoever asks for an undo names no task of their own.
    history: kind === 'undo' ? { recent: true } : historyAfter(parent),
    privacy: inheritedFrom(privacy),
    logMasker: parent.logMasker,
    reservations: parent.reservations,
    trace: parent.trace ?? traceIdOf(parent),
  };
}

/** Reads for `checks`, `reconcile` and `poll`. They go to the log rather than the ledger. */
function lookUp(
  runtime: Runtime,
  parent: Parent,
  target: Target,
  until: number,
  userToken?: string,
): Promise<CallResult> {
  const identity = { ...withoutGrants(parent.caller), userToken };
  const rest = { id: randomId(), identity, until: Math.min(until, Date.now() + LIMITS.syncMs) };
  return runtime.admit(childCall(parent, 'lookup', target, rest));
}

/** How long the lookups of a loop wait for their turn at a system that takes only so many calls a second. */
const LOOP_PATIENCE_MS = 5000;

const TOO_MUCH: CallResult = {
  reply: {
    status: 'failed',
    summary: `The replies to its loops are larger than ${LIMITS.loopReplyBytes / 2 ** 20} MB together; ask for less at a time.`,
    error: { code: 'reply_too_large', retryable: false, next: 'Ask for less at a time.' },
  },
};

/** For one run of an action's checks. */
export function lookUpFor(runtime: Runtime, parent: Parent, until: number, userToken?: string): LookUp {
  // Replies are counted as they arrive, and again once read: one may be compressed, or come by a protocol's own client.
  const budget: ReplyBudget = { left: LIMITS.loopReplyBytes };
  let read = 0;

  async function lookUpInTurn(target: Target): Promise<CallResult> {
    const latest = Math.min(until - LOOP_PATIENCE_MS, Date.now() + LOOP_PATIENCE_MS);
    for (;;) {
      const result = await lookUp(runtime, parent, target, until, userToken);
      const { code, retry_after_seconds } = result.reply.error ?? {};
      const isEarly = result.reply.status === 'refused' && code === 'rate_limited' && retry_after_seconds === 1;
      if (!isEarly || Date.now() > latest) return result;
      await sleep(1001 - (Date.now() % 1000));
    }
  }

  return async (ability_id, filled, { check }) => {
    if (!check.for_each) return lookUp(runtime, parent, { ability_id, ...filled }, until, userToken);
    const result = await lookUpInTurn({ ability_id, ...filled, budget });
    read += sizeOf((result.response?.value as JsonObject | undefined)?.body ?? null, LIMITS.loopReplyBytes);
    if (read > LIMITS.loopReplyBytes) budget.left = -1;
    return budget.left < 0 ? TOO_MUCH : result;
  };
}

/** For an action that is already recorded. */
export function laterLookUpFor(runtime: Runtime, action: Action, until: number, userToken?: string): LookUp {
  let ready: Promise<LookUp> | undefined;
  return async (...asked) => {
    ready ??= logMaskerFor(runtime, action).then((logMasker) =>
      lookUpFor(runtime, { ...action, logMasker }, until, userToken),
    );
    return (await ready)(...asked);
  };
}

/**
 * A read that asks about a write goes to the address that got the write. At another address, the same id may name a
 * different job.
 */
export async function lookUpWhereSent(
  runtime: Runtime,
  run: CallRun,
  ability_id: string,
  { params, hidden }: Filled,
): Promise<CallResult> {
  const { entry, system } = run.published;
  const read = await runtime.catalog.find(ability_id);
  const target: Target = { ability_id, params, hidden };
  if (read?.system && read.entry.namespace === entry.namespace && read.entry.system === entry.system) {
    const base_url = urlsOf(system)[run.action.address ?? 0] ?? system.base_url;
    const urls = urlsOf(read.system);
    // While the system still has that address, the read has its newest headers and credential.
    const current = urls.includes(base_url) ? read.system : system;
    if (current !== read.system || urls.length > 1)
      target.pinned = { ...read, system: { ...current, base_url, fallback_urls: undefined } };
  }
  const found = await lookUp(
    runtime,
    { ...run.action, logMasker: await logMaskerFor(runtime, run.action) },
    target,
    run.until,
  );
  run.tags = union(run.tags, found.reply.tags);
  return found;
}
