import type { ProposalView } from '../contract/api/replies/proposals.ts';
import type { Principal } from '../contract/principal.ts';
import { type Loading, useLoad } from './load.ts';
import { type Queue, readQueues } from './queues.ts';
import { mayDecide, mayPublish, useSession } from './session.ts';

export type Waiting = { queues: Queue[]; proposals: ProposalView[]; total: number; partial: boolean };

const REFRESH_MS = 20_000;

export const hasInbox = (me: Principal): boolean => mayDecide(me) || mayPublish(me);

/** What waits for the viewer: one load for the inbox and for its count. Only the first admin names a `namespace`. */
export function useWaiting(namespace?: string): Loading<Waiting> {
  const { client, me } = useSession();

  async function load(): Promise<Waiting> {
    // Someone without an inbox makes no other regular request, so this one notices when their credential has expired.
    if (!hasInbox(me)) await client.me();
    const [listed, queues] = await Promise.all([
      mayPublish(me) ? client.listProposals({ namespace }) : undefined,
      mayDecide(me) ? readQueues(client) : [],
    ]);
    const proposals = listed?.proposals.filter(({ status }) => status === 'pending') ?? [];
    const total = queues.reduce((sum, { items }) => sum + items.length, proposals.length);
    return { queues, proposals, total, partial: queues.some(({ partial }) => partial) };
  }

  return useLoad(namespace ?? '', load, () => REFRESH_MS);
}
