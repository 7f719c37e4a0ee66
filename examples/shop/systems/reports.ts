import type { Order } from './orders.ts';
import { type DemoSystem, newId } from './serve.ts';

const BUILD_MS = 2000;

/** It accepts a job at once, and has its figures a moment later. */
export function reportsSystem(orders: Order[]): DemoSystem {
  const jobs = new Map<string, { year: unknown; readyAt: number }>();

  function figuresOf(year: unknown): object {
    const paid = orders.filter(({ id, state }) => state === 'PAID' && id.startsWith(`SO-${year}-`));
    const sum = (field: 'cents' | 'refunded_cents'): number => paid.reduce((all, order) => all + order[field], 0) / 100;
    return { orders: paid.length, sales: sum('cents'), refunded: sum('refunded_cents') };
  }

  return ({ route, body }) => {
    if (route === 'POST /v1/jobs') {
      const id = newId('JOB');
      jobs.set(id, { year: body.year, readyAt: Date.now() + BUILD_MS });
      return [202, { id }];
    }
    const [, id] = /^GET \/v1\/jobs\/([^/]+)$/.exec(route) ?? [];
    if (id === undefined) return undefined;
    const job = jobs.get(id);
    if (!job) return [200, { id, state: 'LOST' }];
    return [200, Date.now() < job.readyAt ? { id, state: 'BUILDING' } : { id, state: 'DONE', ...figuresOf(job.year) }];
  };
}
