import pMap from 'p-map';
import { createClient } from '../../lib/client/client.ts';
import type { Reply } from '../../lib/contract/api/replies/reply.ts';
import { ABILITIES, manyAbilities } from './catalog.ts';
import { type Dev, startDev } from './dev.ts';
import { type System, wrongReply } from './system.ts';

export const TASK = 'ticket-1';
export const WORKFLOW = 'flow.long';

/** The last three name actions. */
export type Stocked = Dev & { abilities: object[]; plan: string; run: string; large: string };

const named = (id: string): object => ABILITIES.find(({ ability_id }) => ability_id === id);

/** A plan that refunds so many amounts, each through `ability_id`. */
export function planOf(items: number, ability_id: string): { steps: object[] } {
  const for_each = JSON.stringify(Array.from({ length: items }, (_, at) => at + 1));
  return { steps: [{ id: 'each', for_each, ability_id, params: { order_id: 'SO-1', cents: '${item}' } }] };
}

/**
 * A `dev` that has been in use. For each unit of `size` it has 100 abilities, 10 approvals, 5 calls in a task,
 * 5 items in a plan that waits, 3 steps in a workflow that has run, and 10 KB in an output.
 */
export async function startStocked(system: System, size: number): Promise<Stocked> {
  const order = { order_id: 'SO-1' };
  const workflow = {
    ability_id: WORKFLOW,
    description: 'Refunds an order in parts.',
    effect: 'write',
    steps: Array.from({ length: 3 * size }, (_, at) => ({
      id: `s${at}`,
      ability_id: 'write.sync',
      params: { ...order, cents: at + 1 },
    })),
  };
  const others = [
    { ...named('write.sync'), irreversible: true },
    { ...named('write.approved'), irreversible: true },
    { ...named('rows.whole'), audit: undefined },
    named('read.recorded'),
    workflow,
  ];
  const abilities = [...others, ...manyAbilities(100 * size - others.length)];
  const dev = await startDev(system, abilities);
  const agent = { name: 'busy', grants: ['ability:*'], writes: true, calls_per_minute: 10_000, calls_per_task: 10_000 };
  const { key } = await createClient({ url: dev.url, key: dev.adminKey }).createKey(agent);
  const client = createClient({ url: dev.url, key });

  function idOf({ status, summary, action_id }: Reply, expected = 'succeeded'): string {
    if (status !== expected) throw wrongReply('The gateway', summary);
    return action_id;
  }
  const repeat = (count: number, call: object, expected?: string): Promise<string[]> =>
    pMap(
      Array(count).keys(),
      async (at) => idOf(await client.reach({ ...call, params: { order_id: `SO-${at}` } }), expected),
      { concurrency: 8 },
    );

  await repeat(10 * size, { ability_id: 'write.approved' }, 'awaiting_approval');
  await repeat(5 * size, { ability_id: 'read.recorded', task_id: TASK });
  const run = idOf(await client.wait((await client.reach({ ability_id: WORKFLOW })).action_id));
  const large = idOf(await client.reach({ ability_id: 'rows.whole', params: { ...order, kb: 10 * size } }));
  const planned = await client.plan(planOf(5 * size, 'write.approved'));
  const plan = idOf(planned.status === 'queued' ? await client.wait(planned.action_id) : planned, 'awaiting_approval');
  return { ...dev, abilities, plan, run, large };
}
