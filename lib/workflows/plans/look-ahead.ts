import pMap from 'p-map';
import { approvalOf } from '../../contract/catalog/defaults.ts';
import { handOverAction } from '../../executor/hand-over.ts';
import { approvalCovering } from '../../executor/lifecycle/plan.ts';
import type { Call } from '../../executor/runtime.ts';
import { keysReadUnder, readsPath } from '../../expressions/reads.ts';
import { asTemplate } from '../../expressions/template.ts';
import { approvalOfPolicy } from '../../guard/policies/rules.ts';
import type { Action } from '../../ledger/action.ts';
import { awaitsPlanApproval, isBusy } from '../../ledger/state.ts';
import type { Published } from '../../registry/catalog.ts';
import { isEnforced } from '../../registry/policies.ts';
import type { Context } from '../context.ts';
import { STEP_RECORDS, stepCallOf } from '../forward.ts';
import { stepRecordId } from '../step-records.ts';
import { inside, keyOf, type Node } from '../tree.ts';
import { dropStep } from './approval.ts';
import { atItem, type Foresight, foreseeBody } from './foresee.ts';

/** Finds the requests of a loop that need approval before their turn, so that the plan asks once for them all. */

const NOTHING_AHEAD: Ahead = { asks: false, refused: [] };

const mayAsk = ({ ability, policies = [] }: Published): boolean =>
  approvalOf(ability) !== undefined || policies.some((each) => isEnforced(each) && approvalOfPolicy(each.policy));

/** Whether any call now waits for approval, and the calls that were left out because the guard refused them. */
export type Ahead = { asks: boolean; refused: string[] };

/**
 * Admits each call of the loop that would wait for approval, and no other. Once one does (`isAsking`), the reads
 * that an item begins with are made too, where its later requests depend on them.
 */
export async function admitAhead(context: Context, loop: Node, count: number, isAsking = false): Promise<Ahead> {
  const { runtime, run } = context;
  if (run.action.flow?.ended) return NOTHING_AHEAD;
  const body = [loop, ...inside(loop)];
  const ids = [...new Set(body.flatMap(({ step }) => step.ability_id ?? []))];
  const abilities = new Map(await pMap(ids, async (id) => [id, await runtime.catalog.find(id)] as const));
  if (![...abilities.values()].some((published) => published && mayAsk(published))) return NOTHING_AHEAD;

  const pauses = inside(loop).some(({ step }) => step.wait);
  const mayEnd = inside(loop).some(({ step }) => step.end === 'succeeded');
  const used = new Set(
    body.flatMap(({ step }) => keysReadUnder('steps', [step.params, step.when && asTemplate(step.when)])),
  );
  const waiting: Action[] = [];
  const refused: string[] = [];

  async function foreseeItem(index: number): Promise<void> {
    let mayRead = isAsking && !pauses && !mayEnd;
    const sight: Foresight = {
      unknown: new Set(),
      leaves: (when) => pauses && readsPath(when, 'now'),
      onUnknown() {
        mayRead = false;
      },
      async call(at, node) {
        const published = abilities.get(node.step.ability_id as string);
        const isRead = published?.entry.effect === 'read';
        const record =
          isRead && mayRead && used.has(node.id)
            ? await STEP_RECORDS.run(at, node)
            : await admitIfAsking(at, node, published !== undefined && mayAsk(published), refused);
        if (record && awaitsPlanApproval(record)) waiting.push(record);
        if (!record || isBusy(record)) {
          // A read after a write must see that write.
          mayRead &&= isRead;
          return undefined;
        }
        await handOverAction(runtime, run.action, record);
        return record;
      },
    };
    // Items that there is no time for are asked about when their turn comes.
    if (Date.now() < run.until) await foreseeBody(atItem(context, index), loop, sight);
  }

  await pMap(Array(count).keys(), foreseeItem, { concurrency: 10 });
  // A compensation that began meanwhile may have missed them.
  if ((await runtime.ledger.get(run.action.id))?.flow?.halt)
    await pMap(waiting, (step) => dropStep(runtime, step), { concurrency: 20 });
  const asks = waiting.some((step) => !approvalCovering(run.action, step));
  if (asks && !isAsking && !loop.step.ability_id) return { ...(await admitAhead(context, loop, count, true)), asks };
  return { asks, refused: refused.sort((a, b) => a.localeCompare(b, 'en', { numeric: true })) };
}

/** No refusal is recorded, since the step is admitted again when its turn comes. */
const AHEAD: Partial<Call> = { queued: true, ahead: true, onRefusal: (_runtime, _call, refusal) => refusal.toReply() };

async function admitIfAsking(
  context: Context,
  node: Node,
  mayWait: boolean,
  refused: string[],
): Promise<Action | undefined> {
  const { runtime, run, task } = context;
  const id = stepRecordId(run.action, node, task.index, 'run');
  const found = await runtime.ledger.get(id);
  if (found || !mayWait) return found;
  const { call, refusal } = await stepCallOf(context, node, id);
  const reply = refusal?.toReply() ?? (await runtime.admit({ ...call, ...AHEAD })).reply;
  if (reply.status !== 'refused') return runtime.ledger.get(id);
  // A `conflict` is the answer for a call that needs no approval.
  const { code } = reply.error ?? {};
  if (code !== 'conflict') refused.push(`${keyOf(node.id, task.index)} (${code})`);
  return undefined;
}
