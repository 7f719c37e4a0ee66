import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '../../../lib/client/client.ts';
import { ABILITIES } from '../catalog.ts';
import { startDev } from '../dev.ts';
import { medianOf } from '../load.ts';
import type { Section } from '../main.ts';
import { atMost, figure, NO_TARGET, show, whole } from '../report.ts';
import { wrongReply } from '../system.ts';

type Cost = { ms: number; transitions: number };

const write = { ...ABILITIES.find(({ ability_id }) => ability_id === 'write.sync'), irreversible: true };

const workflowOf = (length: number): object => ({
  ability_id: `flow.n${length}`,
  description: 'Refunds an order in parts.',
  effect: 'write',
  input: { order_id: { type: 'string', required: true } },
  steps: Array.from({ length }, (_, at) => ({
    id: `s${at}`,
    ability_id: write.ability_id,
    params: { order_id: '${params.order_id}', cents: at + 1 },
  })),
});

/** Whether a step costs the same in a long workflow as in a short one. */
export const workflows: Section = async ({ system, quick, profile }) => {
  const [lengths, rounds] = quick ? [[3, 30], 2] : [[3, 300], 3];
  const dev = await startDev(system, [write, ...lengths.map(workflowOf)], profile);
  const client = createClient(dev);
  let orders = 0;

  async function run(length: number): Promise<Cost> {
    const before = await system.calls();
    const { action_id, summary } = await client.reach({
      ability_id: `flow.n${length}`,
      params: { order_id: `SO-${++orders}` },
    });
    if (!action_id) throw wrongReply('The gateway', summary);
    // The embedded Step Functions logs each execution's time and transitions.
    let ended: string | undefined;
    while (!ended) {
      await sleep(100 + length);
      ended = new RegExp(`^.*"execution_ended".*${action_id}.*$`, 'm').exec(readFileSync(dev.logFile, 'utf8'))?.[0];
    }
    const reply = await client.getAction(action_id);
    const sent = (await system.calls()) - before;
    if (reply.status !== 'succeeded' || sent !== length)
      throw wrongReply('The workflow', `${sent} calls. ${reply.summary}`);
    const { ms, transitions } = JSON.parse(ended);
    return { ms, transitions };
  }

  for (let warm = 0; warm < 2 * rounds; warm++) await run(lengths[0]);
  const results = lengths.map((): Cost[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, length] of lengths.entries()) results[at].push(await run(length));
  }
  await dev.profile('workflow', () => run(lengths[1]));

  const perStep = (at: number, key: keyof Cost): number => medianOf(results[at], key) / lengths[at];
  const cells = (at: number, key: keyof Cost): string[] => [
    key,
    whole(lengths[at]),
    whole(medianOf(results[at], key)),
    figure(perStep(at, key)),
  ];
  const growth = perStep(1, 'ms') / perStep(0, 'ms');
  show(
    `A sequence of writes, from the start of its execution to the end, medians of ${rounds} rounds`,
    ['', 'steps', 'in all', 'per step'],
    [
      ...lengths.map((_, at) => [...cells(at, 'transitions'), ...atMost(perStep(at, 'transitions'), 2)]),
      ...lengths.map((_, at) => [...cells(at, 'ms'), ...NO_TARGET]),
      ['ms, long over short', '', '', figure(growth), ...atMost(growth, 1.2)],
    ],
  );
};
