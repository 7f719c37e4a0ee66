import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { cached, FRESH_MS } from '../../aws/cache.ts';
import { bytesOf, type JsonObject } from '../../base/json.ts';
import { clip, counted } from '../../base/text.ts';
import type { Refusal } from '../../contract/api/refusal.ts';
import type { PlannedRequest } from '../../contract/api/replies/reply.ts';
import { DEFAULT_OUTPUT_BYTES } from '../../contract/catalog/defaults.ts';
import { LIMITS } from '../../contract/limits.ts';
import { identityNow } from '../../executor/asker.ts';
import { handOverAction } from '../../executor/hand-over.ts';
import { scopesFor } from '../../executor/output/sources.ts';
import { mapOutput } from '../../executor/output/success.ts';
import { truncateJson } from '../../executor/output/truncate.ts';
import { quoted } from '../../executor/results.ts';
import type { Runtime, WorkflowRun } from '../../executor/runtime.ts';
import type { Identity } from '../../guard/identify.ts';
import type { Claim } from '../../guard/quota.ts';
import { requestIn } from '../../history/recorded.ts';
import type { Action, Result } from '../../ledger/action.ts';
import { randomId } from '../../ledger/ids.ts';
import { awaitsPlanApproval, isBusy, needsPerson } from '../../ledger/state.ts';
import { isEnforced } from '../../registry/policies.ts';
import { type Context, openLists, tagsFrom } from '../context.ts';
import { STEP_RECORDS, stepCallOf } from '../forward.ts';
import { noUndoWarnings } from '../progress.ts';
import { moreOf, openStepsReader } from '../scope.ts';
import { keyOf, type Node, treeOf, withDescendants } from '../tree.ts';
import { absentOutputWarnings } from './absent.ts';
import { dropStep } from './approval.ts';
import { type Foresight, foresee, readsUnknown } from './foresee.ts';

/** A plan's dry run, while its caller waits. Its reads are real actions, and each write is a dry run of its own. */

/** Left of the caller's time, to record the dry run and answer. */
const SPARE_MS = 3000;
/** A record holds the result, and must fit one item. */
const MOST_SHOWN_BYTES = LIMITS.outputBytes;

type Found = {
  writes: PlannedRequest[];
  reads: [key: string, read: Action][];
  /** What the writes that would pass ask of their quotas. */
  claims: Claim[];
  warnings: string[];
  isLate?: true;
};

export async function dryRunPlan(runtime: Runtime, run: WorkflowRun): Promise<Result> {
  const { ability } = run.published;
  const readSteps = openStepsReader(runtime);
  const task = { id: run.action.id, run: 0, op: 'plan', token: '' } as const;
  const context: Context = { runtime, run, readSteps, lists: openLists(runtime), task };
  // A write that is only tried may trust its caller's rights for as long as a direct call does.
  const asker = cached(() => identityNow(runtime, run.action), { max: 1, ms: FRESH_MS });
  const found: Found = { writes: [], reads: [], claims: [], warnings: [] };
  const sight = sightOf(found, run.until - SPARE_MS);
  const { top, nodes } = treeOf(ability);
  const outcome = await foresee(context, top, sight);
  const { writes, reads, warnings, isLate } = found;
  if (isLate) warnings.push('Time ran out, so the later steps were not tried.');

  let output: Result['output'];
  let more: Result['more'];
  if (ability.output !== undefined && outcome !== 'failed' && !readsUnknown(sight, ability.output)) {
    const steps = await readSteps(run.action, ability, ability.output);
    const { output: whole, base = whole } = mapOutput(ability.output, scopesFor(run, { steps }), warnings, true);
    warnings.push(...absentOutputWarnings(ability.output, whole));
    if (!isDeepStrictEqual(base, whole)) warnings.push('A dry run shows only as much of the output as anyone may see.');
    const { value, omitted } = truncateJson(base ?? null, DEFAULT_OUTPUT_BYTES);
    if (omitted.length > 0) warnings.push('The output is shown in part.');
    output = value;
    more = moreOf(steps);
  }
  const order = [...nodes.keys()];
  const rankOf = ({ step }: PlannedRequest): number => order.indexOf(step.split('[')[0] as string);
  const sorted = writes.toSorted(
    (a, b) => rankOf(a) - rankOf(b) || a.step.localeCompare(b.step, 'en', { numeric: true }),
  );
  const shown = withinBytes(sorted);
  if (shown.length < writes.length) warnings.push(`Only ${shown.length} of the writes are shown.`);
  const overQuota = await refusalOfSum(runtime, found.claims);
  return {
    summary: summaryOf(found, overQuota),
    writes: shown,
    output,
    more,
    steps: Object.fromEntries(reads.slice(0, 50).map(([key, { status, id }]) => [key, { status, action_id: id }])),
    warnings: [...(noUndoWarnings(run.action) ?? []), ...warnings.slice(0, 20)],
    tags: tagsFrom(run.published, [...reads.map(([, read]) => read), run.action]),
  };

  function sightOf({ writes: listed, reads: made, warnings: said }: Found, until: number): Foresight {
    const noUndo = (ability_id: string): true | undefined =>
      run.action.entry?.plan?.no_undo.includes(ability_id) || undefined;
    const isWrite = (id?: string): id is string =>
      run.action.entry?.plan?.steps.some(({ ability_id, effect }) => ability_id === id && effect === 'write') ?? false;
    return {
      unknown: new Set(),
      eachItem: (count, one) => pMap(Array(count).keys(), one, { concurrency: 10 }),
      async call(at, node) {
        const [key, ability_id] = [keyOf(node.id, at.task.index), node.step.ability_id as string];
        if (Date.now() > until) {
          found.isLate = true;
          return undefined;
        }
        if (isWrite(ability_id)) {
          listed.push({
            step: key,
            ability_id,
            no_undo: noUndo(ability_id),
            ...(await tryWrite(at, node, asker.get(''), found.claims)),
          });
          return undefined;
        }
        const read = await endOf(runtime, await STEP_RECORDS.run(at, node), until);
        made.push([key, read]);
        await handOverAction(runtime, run.action, read);
        if (!isBusy(read) && !read.unreached) return read;
        said.push(`Step ${key} ${read.unreached ? 'needs approval, so it was not read' : `is still ${read.status}`}.`);
        return undefined;
      },
      onUnknown({ task }, node) {
        for (const { id, step } of withDescendants(node)) {
          const { ability_id } = step;
          const reason = 'It depends on a step that a dry run does not make.';
          if (isWrite(ability_id))
            listed.push({
              step: keyOf(id, task.index),
              ability_id,
              no_undo: noUndo(ability_id),
              status: 'pending',
              reason,
            });
        }
      },
      onStop({ task }, node, failure) {
        const key = keyOf(node.id, task.index);
        said.push(
          failure
            ? `Step ${key} would fail: ${clip(quoted(failure), 300)}`
            : `Step ${key} would end the plan as ${node.step.end}.`,
        );
      },
    };
  }
}

/** What would become of one write by itself. If it would pass, its claims are added to `claims`. */
async function tryWrite(
  context: Context,
  node: Node,
  asker: Promise<Identity>,
  claims: Claim[],
): Promise<Omit<PlannedRequest, 'step' | 'ability_id'>> {
  const { runtime, run } = context;
  const { call, refusal } = await stepCallOf(context, node, randomId(), asker);
  if (refusal) return { status: 'refused', reason: refusal.summary };
  call.request = { ...call.request, dry_run: true };
  const { reply } = await runtime.admit(call);
  claims.push(...(call.claims ?? []));
  run.action.tags = tagsFrom(run.published, [run.action, { ...run.action, tags: reply.tags }]);
  const record = call.record ?? (await runtime.ledger.get(call.id));
  const params = record && (requestIn(await runtime.ledger.parts.inputOf(record))?.params as JsonObject);
  if (reply.status !== 'dry_run') return { params, status: 'refused', reason: clip(reply.summary, 500) };
  const reason = record?.approval_reason;
  return { params, request: reply.request, status: reason === undefined ? 'dry_run' : 'awaiting_approval', reason };
}

/** A dry run charges nothing, so writes that each fit a quota may not fit it together. */
async function refusalOfSum({ quotas }: Runtime, claims: Claim[]): Promise<Refusal | undefined> {
  const sums = new Map<string, Claim>();
  for (const claim of claims.filter(({ policy }) => !policy || isEnforced(policy))) {
    const sum = sums.get(claim.counter);
    const hidden = claim.hidden || sum?.hidden;
    sums.set(claim.counter, { ...claim, hidden, amount: claim.amount + (sum?.amount ?? 0n) });
  }
  return (await pMap(sums.values(), (sum) => quotas.peek([sum]), { concurrency: 20 })).find(Boolean);
}

/** A read that was queued is waited for, while there is time. One that needs approval is not made. */
async function endOf(runtime: Runtime, started: Action, until: number): Promise<Action> {
  let read = started;
  for (let pause = 25; isBusy(read) && !needsPerson(read) && Date.now() < until; pause *= 1.5) {
    if (awaitsPlanApproval(read)) return dropStep(runtime, read);
    await sleep(Math.min(pause, 1000));
    read = (await runtime.ledger.get(read.id)) ?? read;
  }
  return read;
}

/** If they do not all fit, first without their requests, and then only the first of them. */
function withinBytes(writes: PlannedRequest[]): PlannedRequest[] {
  if (bytesOf(writes) <= MOST_SHOWN_BYTES) return writes;
  let bytes = 0;
  return writes
    .map((write) => ({ ...write, request: undefined }))
    .filter((write) => {
      bytes += bytesOf(write);
      return bytes <= MOST_SHOWN_BYTES;
    });
}

function summaryOf({ writes, reads }: Found, overQuota?: Refusal): string {
  const countOf = (status: PlannedRequest['status']): number =>
    writes.filter((write) => write.status === status).length;
  const notes = Object.entries({
    'would wait for approval': countOf('awaiting_approval'),
    'would be refused': countOf('refused'),
    'cannot be shown before earlier steps have run': countOf('pending'),
  }).flatMap(([what, count]) => (count > 0 ? ` Of those, ${count} ${what}.` : []));
  if (overQuota) notes.push(` Together they exceed a quota, so some would be refused. ${overQuota.summary}`);
  const readCount = reads.filter(([, { unreached }]) => !unreached).length;
  const made = `It made ${counted(readCount, 'read')}, and would make ${counted(writes.length, 'write')}.`;
  return `Dry run, so nothing was written. ${made}${notes.join('')}`;
}
