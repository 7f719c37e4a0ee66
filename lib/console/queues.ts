import { stringifyJson } from '../base/json.ts';
import type { Client } from '../client/client.ts';
import type { ActionView } from '../contract/api/replies/reply.ts';

export const WAITING = {
  awaiting_approval: 'Approvals',
  unknown: 'Unknown outcomes',
  escalated: 'Escalated',
  compensation_failed: 'Failed compensations',
} as const;

/** With `partial`, there may be more than its items. */
export type Queue = { status: keyof typeof WAITING; items: ActionView[]; partial: boolean };

const MOST_ITEMS = 50;
const MOST_CHARACTERS = 1024 * 1024;
// One to fill each queue, and six that pass over other actions.
const MOST_PAGES = 10;

/**
 * The gateway reads every unfinished action to find those of a status, so all queues are filled in one pass. A queue
 * that is full is left out of the rest of it, and cannot crowd out the others.
 */
export async function readQueues(client: Pick<Client, 'listActions'>): Promise<Queue[]> {
  const queues = Object.keys(WAITING).map((status) => ({ status, items: [], partial: false }) as Queue);
  let open = queues;
  let cursor: string | undefined;
  for (let pages = 0; pages < MOST_PAGES && open.length > 0; pages++) {
    const { actions, next_cursor } = await client.listActions({ status: open.map(({ status }) => status), cursor });
    cursor = next_cursor;
    for (const queue of open) {
      // An action that was changed meanwhile can come again on a later page.
      const isNew = ({ action_id }: ActionView): boolean => !queue.items.some((item) => item.action_id === action_id);
      const all = [...queue.items, ...actions.filter((action) => action.status === queue.status && isNew(action))];
      queue.items = all.slice(0, MOST_ITEMS);
      queue.partial = cursor !== undefined || all.length > MOST_ITEMS;
    }
    if (cursor === undefined) break;
    open = open.filter(({ items }) => items.length < MOST_ITEMS && stringifyJson(items).length < MOST_CHARACTERS);
  }
  // Oldest first, so that a refresh adds at the end and moves nothing under a finger.
  for (const { items } of queues) items.sort((a, b) => a.created_at.localeCompare(b.created_at));
  return queues;
}
