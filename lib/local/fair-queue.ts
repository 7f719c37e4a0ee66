import { QUEUE } from '../aws/shapes.ts';

/** How many messages run at once. */
export const CONCURRENCY = { group: 100, total: 1000 };

type Group<Item> = { waiting: Item[]; running: number };

/**
 * Stands in for SQS's fair queues and Lambda's scaling: runs batches of one group's items, with the groups taking
 * turns, and no group able to take every place. `run` must not reject.
 */
export function fairQueue<Item>(run: (batch: Item[]) => Promise<void>) {
  const groups = new Map<string, Group<Item>>();
  // The groups that have a batch and room for it, in the order of their turns.
  const ready = new Set<string>();
  let running = 0;
  let stopped = false;

  function review(name: string, group: Group<Item>): void {
    const size = Math.min(group.waiting.length, QUEUE.batchSize);
    if (size > 0 && group.running + size <= CONCURRENCY.group) ready.add(name);
    else ready.delete(name);
    if (size === 0 && group.running === 0) groups.delete(name);
  }

  function pump(): void {
    for (const name of ready) {
      if (stopped || running + QUEUE.batchSize > CONCURRENCY.total) return;
      const group = groups.get(name) as Group<Item>;
      const batch = group.waiting.splice(0, QUEUE.batchSize);
      const count = (change: number): void => {
        running += change;
        group.running += change;
        review(name, group);
      };
      ready.delete(name);
      count(batch.length);
      run(batch).then(() => {
        count(-batch.length);
        pump();
      });
    }
  }

  return {
    add(items: [group: string, item: Item][]): void {
      for (const [name, item] of items) {
        const group = groups.get(name) ?? { waiting: [], running: 0 };
        groups.set(name, group);
        group.waiting.push(item);
        review(name, group);
      }
      pump();
    },

    /** Starts no more batches. */
    stop(): void {
      stopped = true;
    },
  };
}
