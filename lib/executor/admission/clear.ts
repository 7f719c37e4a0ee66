import { hasFacts } from '../../catalog/facts.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import type { Reply } from '../../contract/api/replies/reply.ts';
import { isLogOnly, isReplayable, runsInline } from '../../guard/call.ts';
import { passCallerAndCatalog, passLive } from '../../guard/guard.ts';
import { isKeyless, type Repeat } from '../../guard/repeats/find.ts';
import { isOfPredecessor, refuseAsPredecessors } from '../../guard/repeats/predecessors.ts';
import { checkNeedsNoToken, isBeingScheduled } from '../../guard/schedule.ts';
import type { Admission } from '../../guard/stages/stage.ts';
import { stopOf } from '../../guard/stops.ts';
import { lookUpFor } from '../child-calls.ts';
import { holdFiles } from '../files/hold.ts';
import { holderAt } from '../peer/holder.ts';
import { concealCall } from '../privacy/request.ts';
import { merge } from '../privacy/rules.ts';
import { concealCallInTask } from '../privacy/task.ts';
import type { Call, Run, Runtime } from '../runtime.ts';
import { checksOf } from './checks.ts';
import { draftAdmitted, lacksFacts } from './draft.ts';
import { dryRun } from './dry-run.ts';
import { answerRepeat } from './refuse.ts';
import { duplicate } from './repeats.ts';
import { standingApprovalOf } from './schedule.ts';

const NOT_YET = new Refusal('conflict', 'It needs no approval.', 'Admit it when its turn comes.');

/** A plain read has nothing to protect, so it runs in memory and is recorded once, at its end. */
export function staysInMemory(call: Call, { published: { ability }, action, inline }: Run): boolean {
  const outlivesCall = !inline || action.callback || action.charges || ability.on_failure || ability.poll;
  // A policy may make a read with `audit: log` wait, or charge it, and either needs a record.
  const isOnlyLogged = isLogOnly(call, ability) && action.status !== 'awaiting_approval' && !action.charges;
  return isOnlyLogged || (ability.effect === 'read' && !isReplayable(call, ability) && !outlivesCall);
}

/** Everything before the record is stored. It gives a run that may start, or the call's answer. */
export async function clear(runtime: Runtime, call: Call): Promise<Run | Reply | Refusal> {
  let outcome: Run | Reply | Refusal | undefined;
  try {
    const admission = await passCallerAndCatalog(runtime, call);
    outcome = admission instanceof Refusal ? admission : await clearLive(runtime, call, admission);
    return outcome;
  } finally {
    if (call.headStart) await call.headStart.end(outcome !== undefined && 'published' in outcome);
  }
}

async function clearLive(runtime: Runtime, call: Call, admission: Admission): Promise<Run | Reply | Refusal> {
  const { allowed } = admission;
  const unschedulable = isBeingScheduled(call) && (await checkNeedsNoToken(runtime.catalog, allowed.published));
  if (unschedulable) return unschedulable;
  if (call.ahead && allowed.approvalReason === undefined && !hasFacts(allowed.published.ability)) return NOT_YET;

  // From here on the call may be logged or handed on, so its sensitive values are masked first.
  if (allowed.fileRules) call.privacy = merge(call.privacy, ...allowed.fileRules);
  const { task } = call;
  await (task ? concealCallInTask(runtime, call, allowed, task.hides) : concealCall(runtime.catalog, call, allowed));

  admission.checks = checksOf(runtime, call, allowed, (parent) =>
    lookUpFor(runtime, parent, call.until, call.identity.userToken),
  );
  const stopped = await passLive(runtime, admission);
  if (stopped) return stopped instanceof Refusal ? stopped : answer(runtime, call, stopped);
  if (call.kept && admission.deferred && lacksFacts(call, allowed)) return admission.deferred;
  if (call.ahead && allowed.approvalReason === undefined) {
    await runtime.quotas.refund(admission.charges);
    return NOT_YET;
  }
  if (call.request.dry_run) return dryRun(runtime, call, allowed);

  const run = runOf(call, admission);
  if (staysInMemory(call, run)) return run;

  const repeat = await claimAndStoreInput(runtime, admission, run).catch(async (error) => {
    await runtime.quotas.refund(admission.charges);
    throw error;
  });
  if (!repeat) return run;
  await runtime.quotas.refund(admission.charges);
  return answer(runtime, call, repeat);
}

function runOf(call: Call, { allowed, deferred, limitId, charges, fingerprints, probe }: Admission): Run {
  const inline = runsInline(call, allowed) && !deferred;
  const approval = standingApprovalOf(call, allowed);
  const action = draftAdmitted(call, approval ? { ...allowed, approvalReason: undefined } : allowed, inline);
  if (approval) Object.assign(action, approval);
  if (deferred) Object.assign(action, { recheck: true, unmetered: limitId ? true : undefined, stop: stopOf(deferred) });
  if (call.ahead) action.unmetered = true;
  action.charges = charges;
  action.fingerprint = fingerprints?.given;
  const { published, params, prepared } = allowed;
  const { until, masker, task, identity } = call;
  return {
    action,
    published,
    params,
    facts: call.facts,
    prepared,
    budget: call.budget,
    probe,
    streak: task?.streak,
    inline,
    until,
    masker,
    userToken: identity.userToken,
  };
}

/**
 * Stores what must exist before the record does. A write without a key claims its fingerprint, or gets the identical
 * write (its twin) that holds the claim.
 */
async function claimAndStoreInput(
  runtime: Runtime,
  { call, fingerprints }: Admission,
  run: Run,
): Promise<Repeat | undefined> {
  const { twins, parts } = runtime.ledger;
  const { action, published } = run;
  if (fingerprints && isKeyless(call) && !call.kept) {
    const early = await call.headStart?.claim();
    const twin = !early?.isHeld && (await twins.claim(action, fingerprints.filled, early?.holder));
    if (twin) return { twin };
  }
  if (action.peer) action.peer.holder = await holderAt(runtime, published.entry);
  if (action.files) await holdFiles(runtime.ledger, action);
  run.action = await parts.withInputStored(action);
  return undefined;
}

async function answer(runtime: Runtime, call: Call, repeat: Repeat): Promise<Reply | Refusal> {
  if ('sameKey' in repeat) return answerRepeat(runtime, call, repeat.sameKey);
  const { caller } = call.identity;
  return isOfPredecessor(caller, repeat.twin) ? refuseAsPredecessors(caller) : duplicate(runtime, repeat.twin);
}
