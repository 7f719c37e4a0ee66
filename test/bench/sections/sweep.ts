import { setTimeout as sleep } from 'node:timers/promises';
import { createSweeper } from '../../../functions/sweeper/create.ts';
import { ENV } from '../../../lib/aws/settings.ts';
import { invoker } from '../../../lib/local/lambda.ts';
import { KEYED_WRITE, QUEUED_WRITE, RECORDED_READ, through } from '../gateway.ts';
import { drive, medianOf, ratioOf } from '../load.ts';
import type { Section } from '../main.ts';
import { atMost, figure, NO_TARGET, show, whole } from '../report.ts';
import { countRequests, startStack } from '../stack.ts';
import type { System } from '../system.ts';

type Cost = { requests: number; ms: number };

/** A ledger with `stored` actions that are not due. Gives the function that adds overdue ones and sweeps them. */
async function startLedger(system: System, stored: number): Promise<(overdue: number) => Promise<Cost>> {
  const stack = await startStack(system);
  // Half have ended. The others wait for approval, and so are in the index that the sweeper reads.
  await drive(through(stack.gateway, RECORDED_READ), { calls: stored / 2 });
  const waiting = { ...KEYED_WRITE, ability: 'write.approved', accepted: 'awaiting_approval' } as const;
  await drive(through(stack.gateway, waiting), { calls: stored / 2 });

  // No worker runs, so what this gateway queues is overdue at once. What the sweeper queues again is not.
  const impatient = await stack.instance({ [ENV.redispatchMs]: '1' });
  const counter = await countRequests(stack);
  const env = { ...stack.env, ...counter.env, [ENV.redispatchMs]: String(3_600_000) };
  const sweeper = invoker('sweeper', createSweeper(env, () => {}).handler);

  return async (overdue) => {
    await drive(through(impatient, QUEUED_WRITE), { calls: overdue });
    await sleep(50);
    const start = performance.now();
    const { moved } = await sweeper({});
    const ms = performance.now() - start;
    if (moved !== overdue) throw new Error(`The sweep moved ${moved} actions, and ${overdue} were overdue.`);
    return { requests: counter.take().length, ms };
  };
}

/** Whether a sweep's cost follows what is overdue, and not what is stored. */
export const sweep: Section = async ({ system, quick }) => {
  const [few, many, overdue, rounds] = quick ? [100, 1000, 10, 2] : [1000, 10_000, 50, 7];
  const [small, large] = [await startLedger(system, few), await startLedger(system, many)];
  const cases = [
    { stored: few, due: 0, run: small },
    { stored: many, due: 0, run: large, against: 0, target: 1.2 },
    { stored: few, due: overdue, run: small },
    { stored: many, due: overdue, run: large, against: 2, target: 1.2 },
    { stored: many, due: 10 * overdue, run: large, against: 3, target: 12 },
  ];
  for (const run of [small, large, small, large]) await run(overdue);
  const results = cases.map((): Cost[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, { due, run }] of cases.entries()) results[at].push(await run(due));
  }

  show(
    `One sweep, medians of ${rounds} rounds. What is swept stays, and adds to what was stored at first.`,
    ['', 'stored', 'overdue', 'cost', 'ratio'],
    (['requests', 'ms'] as const).flatMap((key) =>
      cases.map(({ stored, due, against, target }, at) => {
        const cost = medianOf(results[at], key);
        const cells = [key === 'ms' ? key : 'DynamoDB requests', whole(stored), whole(due)];
        cells.push(key === 'ms' ? figure(cost) : whole(cost));
        if (against === undefined) return [...cells, '', ...NO_TARGET];
        const ratio = ratioOf(results[at], results[against], key);
        return [...cells, figure(ratio), ...atMost(ratio, target)];
      }),
    ),
  );
};
