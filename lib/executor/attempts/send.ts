import { union } from '../../base/lists.ts';
import { allEnded } from '../../base/promises.ts';
import type { Outcome, Prepared } from '../../connectors/connector.ts';
import { tagsOf, timeoutMsOf, urlsOf } from '../../contract/catalog/defaults.ts';
import { transfersFiles } from '../../contract/files.ts';
import type { Action } from '../../ledger/action.ts';
import { note } from '../../ledger/state.ts';
import type { Alarm } from '../../telemetry/metrics.ts';
import { type Change, commit, logFieldsOf, withTags } from '../commit.ts';
import { handOverAhead } from '../hand-over.ts';
import { conclude, succeed } from '../lifecycle/attempts.ts';
import { relay } from '../lifecycle/peer.ts';
import type { Success } from '../output/success.ts';
import { linkOf } from '../peer/verdict.ts';
import { maskerFor } from '../privacy/rules.ts';
import { rememberFound } from '../privacy/task.ts';
import type { CallRun, Run, Runtime } from '../runtime.ts';
import { attemptNoteOf } from './note.ts';
import { followPages } from './paginate.ts';
import { judge, type Verdict } from './verdict.ts';

const TOO_LATE: Outcome = {
  kind: 'unsent',
  code: 'interrupted',
  message: 'The gateway was held up after it recorded the call, and did not send it.',
};

/**
 * The one place that sends a call to its system. `counted` is the record in which the attempt has already been counted.
 * What the attempt proved is then recorded.
 */
export async function makeAttempt(runtime: Runtime, run: CallRun, counted: Action): Promise<void> {
  const { ability, system } = run.published;
  const urls = urlsOf(system);
  const url = urls[counted.address ?? 0] ?? system.base_url;
  const started = Date.now();
  const timeoutMs = timeoutMsOf(ability, counted.approved);
  // After the deadline in the record, the sweeper and other workers assume that this attempt sends nothing more.
  const deadline = Math.min(started + timeoutMs, (counted.next?.at as number) - 250, run.until);
  const inTime = deadline - started >= timeoutMs / 2;
  const link = counted.peer && linkOf(counted);
  const files = transfersFiles(ability) ? (await import('../files/transfer.ts')).transferFor(runtime, run) : undefined;
  const first = inTime
    ? await (run.prepared as Prepared).send({ url, deadline, budget: run.budget, link, files })
    : TOO_LATE;
  const outcome = ability.paginate ? await followPages(runtime, run, first, { url, deadline }) : first;
  if (outcome.kind !== 'unsent') run.tags = union(run.tags, tagsOf(run.published));
  const verdict = await judge(run, outcome);

  const number = counted.attempts;
  const details = attemptNoteOf(number, url, Date.now() - started, outcome, verdict, maskerFor(run));
  const change: Change = (current) => {
    const noted = note(withTags(current, run.tags), 'attempt', details);
    return verdict.kind === 'relayed'
      ? relay(noted, run.published, verdict.peerState)
      : conclude(noted, run.published, { number, verdict, probe: run.probe });
  };
  if (run.masker) await rememberFound(runtime, run);
  await reportHealth(runtime, run, outcome, url === urls.at(-1) || verdict.kind === 'doubt');
  const recorded = record(runtime, run, change, verdict);
  const isAwaited = run.tags && run.inline && verdict.kind === 'landed' && run.action.writes.length > 0;
  await (isAwaited ? allEnded([recorded, handOverAhead(runtime, run.action, run.tags)]) : recorded);
}

async function record(runtime: Runtime, run: CallRun, change: Change, verdict: Verdict): Promise<void> {
  // A read's large output is stored before its status, so that a crash cannot leave a success without its output. A
  // write's status goes first, since it is the only proof of the effect.
  const read = run.published.ability.effect === 'read';
  const large = verdict.kind === 'landed' && verdict.success.packed.length > 0 && verdict.success;
  if (large && read) await saveOutput(runtime, run, large);
  try {
    // The record holds the only proof of what happened, so it is worth a second round of the SDK's retries.
    run.action = (await commit(runtime, run.action, change).catch(() => commit(runtime, run.action, change))).action;
  } catch (error) {
    throw new UnrecordedError(verdict, { cause: error });
  }
  if (large && !read) await saveOutput(runtime, run, large);
}

/** An attempt was made, and the ledger would not take its verdict. */
export class UnrecordedError extends Error {
  readonly verdict: Verdict;

  constructor(verdict: Verdict, options: ErrorOptions) {
    super(`The verdict of an attempt (${verdict.kind}) could not be recorded: ${options.cause}`, options);
    this.verdict = verdict;
  }
}

/** Records a success that a later read proved. It holds whatever the action has become meanwhile. */
export async function recordProof(runtime: Runtime, run: CallRun, success: Success, event: string): Promise<void> {
  const { action, won } = await commit(runtime, run.action, (current) =>
    current.status === 'succeeded' ? undefined : succeed(note(withTags(current, run.tags), event), success),
  );
  run.action = action;
  if (won) await saveOutput(runtime, run, success);
}

/**
 * Stores the values that are too large for the record. A failure here is logged, and does not change the action's
 * status.
 */
export async function saveOutput({ ledger, log }: Runtime, run: Run, { packed }: Success): Promise<void> {
  if (packed.length === 0) return;
  const save = (): Promise<unknown> => Promise.all(packed.map((value) => ledger.parts.save(value, !run.action.held)));
  try {
    await save().catch(save);
  } catch (error) {
    log.error('output_not_stored', error, logFieldsOf(run.action));
  }
}

async function reportHealth(runtime: Runtime, run: CallRun, outcome: Outcome, lastAddress: boolean): Promise<void> {
  const { breakers, log } = runtime;
  const { entry, system } = run.published;
  const spoke = outcome.kind === 'ambiguous' ? outcome.lasting === true : outcome.kind !== 'unsent';
  const down = outcome.kind === 'ambiguous' || (outcome.kind === 'unsent' && outcome.code.startsWith('upstream_'));
  const alarm = (name: Alarm): void => log.alarm(name, { ...logFieldsOf(run.action), system: entry.system });
  if ('code' in outcome && outcome.code === 'credential_invalid' && outcome.lacks !== 'connection')
    alarm('CredentialInvalid');
  try {
    if ((spoke || (down && lastAddress)) && (await breakers.report(entry, system, spoke))) alarm('BreakerOpen');
    if (outcome.kind === 'rejected' && outcome.response.status === 429 && outcome.retryAfterMs) {
      await breakers.hold(entry, outcome.retryAfterMs);
    }
  } catch (error) {
    log.error('health_not_stored', error, logFieldsOf(run.action));
  }
}
