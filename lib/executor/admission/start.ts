import type { Json } from '../../base/json.ts';
import { allEnded } from '../../base/promises.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import type { Reply } from '../../contract/api/replies/reply.ts';
import { isLogOnly } from '../../guard/call.ts';
import type { CallResult } from '../../guard/checks.ts';
import type { Streak } from '../../guard/loops.ts';
import { randomId } from '../../ledger/ids.ts';
import { advance } from '../advance.ts';
import { makeAttempt, UnrecordedError } from '../attempts/send.ts';
import { doChores } from '../chores.ts';
import { dispatch, logFieldsOf } from '../commit.ts';
import { handOverAhead } from '../hand-over.ts';
import { callResultOf } from '../output/sources.ts';
import { replyFor, replyOf } from '../results.ts';
import type { Call, CallRun, Run, Runtime } from '../runtime.ts';
import { staysInMemory } from './clear.ts';
import { logCall, recordFinished } from './record-call.ts';
import { answerRepeat, refuse } from './refuse.ts';

/** Records an admitted call and runs as much of it as its caller waits for. */
export async function start(runtime: Runtime, call: Call, run: Run): Promise<CallResult> {
  if (staysInMemory(call, run)) return read(runtime, call, run);
  try {
    const reply = await recordThenRun(runtime, call, run);
    return { reply: run.streak ? await withHint(runtime, run.streak, reply) : reply };
  } catch (error) {
    runtime.log.error('call_interrupted', error, logFieldsOf(run.action));
    return { reply: { ...interrupted(call, error), tags: run.tags } };
  }
}

async function read(runtime: Runtime, call: Call, run: Run): Promise<CallResult> {
  if (call.keyed) run.action.id = randomId();
  await makeAttempt(runtime, run as CallRun, run.action);
  if (run.action.next) await advance(runtime, run);
  const { action } = run;
  const wanted =
    !isLogOnly(call, run.published.ability) ||
    action.next?.step === 'track' ||
    action.full_output !== undefined ||
    (action.sealed && 'parts' in action.sealed);
  const recording = Boolean(wanted) && recordFinished(runtime, action);
  const isPlain = !(action.sealed || action.select || call.identity.caller.via || run.streak || run.tags);
  const replying = isPlain ? undefined : replyToRead(runtime, call, run);
  replying?.catch(() => undefined);
  const recorded = recording && (await recording);
  if (recorded && action.next) await dispatch(runtime, action);
  logCall(runtime, call, action, recorded);
  const reply = replying ? await replying : replyOf(action);
  if (wanted && !recorded)
    reply.warnings = [...(reply.warnings ?? []), 'This read is in the log, but not in the ledger.'];
  return call.origin ? callResultOf(run, reply) : { reply, output: run.output };
}

/** What a read leaves in its task and in the agent's history is stored beside its record. */
async function replyToRead(runtime: Runtime, call: Call, { action, streak, output }: Run): Promise<Reply> {
  const reply = await replyFor(runtime, call.identity, action);
  const hinted = streak ? withHint(runtime, streak, reply, output?.value) : reply;
  return (await allEnded([hinted, handOverAhead(runtime, action, reply.tags)]))[0];
}

async function withHint({ loops, log }: Runtime, streak: Streak, reply: Reply, output?: Json): Promise<Reply> {
  const hint = await loops.leave(streak, reply, output).catch((error) => log.error('streak_not_stored', error));
  return hint ? { ...reply, hint } : reply;
}

async function recordThenRun(runtime: Runtime, call: Call, run: Run): Promise<Reply> {
  const { ledger, quotas } = runtime;
  const first = run.action;
  const { action, won } = await ledger.create(first);
  if (!won) {
    await quotas.refund(first.charges);
    // Without a key the id is random, so the record can only be the placeholder by which an identical write cancelled
    // this one.
    const reply = call.keyed ? await answerRepeat(runtime, call, action) : replyOf(action);
    return reply instanceof Refusal ? refuse(runtime, call, reply) : reply;
  }
  run.action = action;
  if (run.inline) {
    await makeAttempt(runtime, run as CallRun, first);
    // No caller waits for a workflow's step, so after its first attempt it is treated as queued work.
    run.inline = first.inline_until !== undefined;
    await advance(runtime, run);
  } else if (action.chores) {
    await doChores(runtime, run, true);
  }
  await dispatch(runtime, run.action);
  call.record = run.action;
  logCall(runtime, call, run.action, true);
  return replyFor(runtime, call.identity, run.action);
}

/**
 * The ledger failed once the record may have been stored. Only a success that this instance saw is certain: after
 * anything else, the sweeper may yet send the call.
 */
function interrupted({ id: action_id, keyed, request }: Call, error: unknown): Reply {
  if (error instanceof UnrecordedError && error.verdict.kind === 'landed') {
    const { summary, warnings = [], ...rest } = error.verdict.success.result;
    const warning = 'The ledger could not record this success, and will show it as unknown until it is settled.';
    return { status: 'succeeded', summary, action_id, ...rest, warnings: [...warnings, warning], replayed: false };
  }
  const summary = 'The gateway lost touch with its ledger, so it is not known whether the call ran or will run.';
  const next =
    keyed && !request.auto_key
      ? 'Repeat the call with the same idempotency key. Do not use a new one.'
      : `Do not change the call. Repeat it exactly, without a key, or see GET /v1/actions/${action_id}.`;
  return {
    status: 'unknown',
    summary,
    action_id,
    error: { code: 'interrupted', retryable: keyed, next },
    replayed: false,
  };
}
