import { setTimeout as sleep } from 'node:timers/promises';
import type { Table } from '../aws/table.ts';
import type { Action } from './action.ts';
import { randomToken } from './ids.ts';
import type { Records } from './records.ts';

export const DUPLICATE_WINDOW_MS = 10 * 60_000;

// The claim only has to outlast the lag of the index, which finds older twins.
const CLAIM_SECONDS = 24 * 3600;
// The gateway may not delete an item, so a released claim stays without its holder.
const UNCLAIMED = 'attribute_not_exists(#holder)';
const NEWEST_TWINS = 100;
const PAUSES_MS = [10, 30, 100, 300, 600, 1000];

/** `holder` is the action that has the claim instead, if that is recorded. */
export type Claimed = { isHeld: boolean; holder?: Action };

/** A claim that is made before its call is admitted. Neither of these throws. */
export type EarlyClaim = { outcome: Promise<Claimed>; release(): Promise<unknown> };

const claimOf = (holder: string, fingerprint: string) => ({
  pk: `claim#${fingerprint}`,
  holder,
  token: randomToken(),
  expires: Math.ceil(Date.now() / 1000) + CLAIM_SECONDS,
});

/** A scheduled write is judged as if it were made at its time. `runAt` is that of the new write. */
function blocks(twin: Action, runAt = 0): boolean {
  const now = Date.now();
  const at = Math.max(runAt, now);
  if (twin.status === 'succeeded') return at - (twin.finished_at as number) < DUPLICATE_WINDOW_MS;
  if (!twin.next) return false;
  return twin.run_at && twin.unadmitted ? Math.abs(Math.max(twin.run_at, now) - at) < DUPLICATE_WINDOW_MS : true;
}

/** A plan that has one write twice means it. */
export function isOfSamePlan({ origin }: Pick<Action, 'origin'>, other: Action): boolean {
  return origin?.plan !== undefined && origin.parent === other.origin?.parent;
}

/** Finds a write's twin: an identical earlier write, which one without an idempotency key would repeat. */
export function openTwins(table: Table, records: Records) {
  /**
   * The record of the action that holds a claim. If none appears, a cancelled placeholder is stored at its id, so that
   * the action can never start. Nothing if the claim is released meanwhile.
   */
  async function claimantOf(pk: string, id: string, rival: Action): Promise<Action | undefined> {
    for (const pause of PAUSES_MS) {
      const holder = await records.get(id);
      if (holder) return holder;
      await sleep(pause);
      if ((await table.get({ pk }))?.holder !== id) return undefined;
    }
    const { caller, ability_id } = rival;
    const summary = 'The call was interrupted before it was recorded, and never ran.';
    const error = { code: 'cancelled', retryable: true, next: 'Call again.' } as const;
    const blank = { writes: [], attempts: 0, doubts: [], trail: [], input: { request: '' }, created_at: Date.now() };
    return (await records.create({ ...blank, id, status: 'cancelled', caller, ability_id, result: { summary, error } }))
      .action;
  }

  /** A plan that was undone may be sent again, as a workflow may, so its writes no longer count. */
  async function wasUndoneWithPlan({ origin }: Action): Promise<boolean> {
    return origin?.plan !== undefined && (await records.get(origin.parent))?.status === 'compensated';
  }

  async function keepsClaim(holder: Action, rival: Action): Promise<boolean> {
    return blocks(holder, rival.run_at) && !isOfSamePlan(rival, holder) && !(await wasUndoneWithPlan(holder));
  }

  return {
    /**
     * Finds writes with a key too, but through an index that lags a moment. A success that was asked for after `since`
     * counts however old it is. Only a twin that `fits` counts.
     */
    async find(
      fingerprint: string,
      since = Infinity,
      fits = (_twin: Action): boolean => true,
      runAt?: number,
    ): Promise<Action | undefined> {
      const where = '#fingerprint = :fingerprint';
      const query = { index: 'twins', where, values: { fingerprint }, descending: true, limit: NEWEST_TWINS };
      const items = await table.query(query);
      const twins = await records.getMany(items.map((item) => item.pk as string));
      for (const twin of twins.filter(fits)) {
        const counts = blocks(twin, runAt) || (twin.status === 'succeeded' && twin.created_at >= since);
        if (counts && !(await wasUndoneWithPlan(twin))) return twin;
      }
      return undefined;
    },

    /**
     * Takes a fingerprint that nobody has, for a call that may yet be refused. Only the claim's `token` can release it,
     * since two calls with one made-up key have the same id.
     */
    claimEarly(id: string, fingerprint: string): EarlyClaim {
      const { pk, ...values } = claimOf(id, fingerprint);
      // An update, since its reply says who holds the claim. A claim of release 0.1.0 has no token, and must get none.
      const claiming = {
        set: '#holder = if_not_exists(#holder, :holder), #token = if_not_exists(#token, :token), #expires = :expires',
        if: `${UNCLAIMED} OR attribute_exists(#token)`,
        values,
      };
      const outcome = table.update({ pk }, claiming).then(async (claim): Promise<Claimed> => {
        const isHeld = claim?.token === values.token;
        return { isHeld, holder: claim && !isHeld ? await records.get(claim.holder as string) : undefined };
      });
      const known = outcome.catch(() => undefined);
      const releasing = { remove: '#holder, #token', if: '#token = :token', values };
      return {
        outcome: known.then((claimed) => claimed ?? { isHeld: false }),
        // A claim that stays is taken over as that of a crashed call is.
        release: async () => (await known)?.isHeld !== false && table.update({ pk }, releasing).catch(() => false),
      };
    },

    /**
     * Takes a fingerprint for an action that is about to be created, or gives the twin that holds it. `lastHolder` is
     * the one that an early claim has just met.
     */
    async claim(action: Action, fingerprint: string, lastHolder?: Action): Promise<Action | undefined> {
      // Its new token keeps another call with the same id from releasing it.
      const claim = claimOf(action.id, fingerprint);
      const { pk } = claim;
      let stale = lastHolder && !(await keepsClaim(lastHolder, action)) ? lastHolder : undefined;
      for (let round = 0; round < 20; round++) {
        const values = { own: action.id, stale: (stale ?? action).id };
        if (await table.put(claim, { if: `${UNCLAIMED} OR #holder = :own OR #holder = :stale`, values }))
          return undefined;
        const id = (await table.get({ pk }))?.holder as string | undefined;
        const holder = id && id !== action.id ? await claimantOf(pk, id, action) : undefined;
        if (holder && (await keepsClaim(holder, action))) return holder;
        stale = holder;
      }
      throw new Error(`The fingerprint of ${action.id} is changing too fast to claim.`);
    },
  };
}
