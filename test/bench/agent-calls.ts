import { randomUUID } from 'node:crypto';
import { ABILITIES } from './catalog.ts';
import { callEvent, type Gateway } from './gateway.ts';
import { wrongReply } from './system.ts';

/** Calls as a model makes them, for a bundle in children/billed.mjs. */

export type Kind = { ability_id: string; keyed?: boolean; inTask?: boolean; pauseMs?: number };

export const PAUSE_MS = 6000;
const CALLS_A_TASK = 10;

const like = (id: string) => ABILITIES.find(({ ability_id }) => ability_id === id);
const rate_limit = { calls_per_minute: 60, global_calls_per_minute: 100 };

export const WITH_LIMITED = [
  ...ABILITIES,
  { ...like('read.recorded'), ability_id: 'read.limited', rate_limit },
  { ...like('write.sync'), ability_id: 'write.limited', rate_limit },
  {
    ...like('write.sync'),
    ability_id: 'write.checked',
    rate_limit,
    quota: { sum: 'params.cents', max: 1e9, per: 'day' },
    checks: [
      { ability_id: 'read.log', params: { order_id: '${params.order_id}' }, require: 'output.status == "PAID"' },
    ],
  },
];

let orders = 1_000_000;

export function eventOf(gateway: Gateway, { ability_id, keyed, inTask }: Kind) {
  const params = { order_id: `SO-${++orders}`, cents: ability_id.startsWith('write') ? 2000 : undefined };
  const task_id = inTask ? `task-${Math.floor(orders / CALLS_A_TASK)}` : undefined;
  return callEvent(gateway, { ability_id, params, task_id, idempotency_key: keyed ? randomUUID() : undefined });
}

export function assertSucceeded(results: { body: string }[]): void {
  const wrong = results.find(({ body }) => JSON.parse(body).status !== 'succeeded' || JSON.parse(body).warnings);
  if (wrong) throw wrongReply('The gateway', wrong.body);
}
