import type { Limit, Reservation, Windows } from './windows.ts';

export type Reservations = ReturnType<typeof reserveAll>;

/** Without `id` it is for any lookup of the call's checks. */
export type Expected = { limit: Limit; id?: string };

/**
 * Counts one call in all its limits at once, before its turn at any of them. `take` then answers in the guard's order,
 * as `windows.take` would have, and whatever it is never asked for is given back.
 */
export function reserveAll(windows: Windows, expected: Expected[]) {
  const open = expected.map(({ limit, id }) => ({ key: limit.key, id, made: windows.reserve(limit, id) }));
  const giveBack = (some: typeof open): Promise<unknown> =>
    Promise.all(some.map(async ({ made }) => (await made)?.giveBack()));

  async function use(limit: Limit, callId: string): Promise<Reservation | undefined> {
    const at = open.findIndex(({ key, id = callId }) => key === limit.key && id === callId);
    if (at < 0) return undefined;
    const reservation = await open.splice(at, 1)[0]?.made;
    // This limit is nearly used up and may well refuse, so the later ones are freed for other calls at once.
    if (!reservation && windows.isReservable(limit)) await giveBack(open.splice(0));
    return reservation;
  }

  return {
    async take(limit: Limit, callId: string): Promise<number> {
      const reservation = await use(limit, callId);
      // One from a window that has ended says nothing about this one.
      return reservation && Date.now() < reservation.end ? 0 : windows.take(limit, callId);
    },

    giveBackUnused: (): Promise<unknown> => giveBack(open.splice(0)),
  };
}
