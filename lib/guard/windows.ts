import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { FRESH_MS, upTo } from '../aws/cache.ts';
import type { Item, Key, Table } from '../aws/table.ts';
import { digest } from '../base/digest.ts';
import { LIMITS } from '../contract/limits.ts';
import { randomToken } from '../ledger/ids.ts';

/** At most `calls` in each fixed window of the clock. */
export type Limit = { key: string; calls: number; windowMs: number };

/** A call that is counted before its turn, in the window that lasts until `end`. `giveBack` never throws. */
export type Reservation = { end: number; giveBack(): Promise<unknown> };

export type Windows = ReturnType<typeof openWindows>;

/** Up to this figure every call is counted in the table. Above it, an instance leases calls in batches. */
const EXACT_UP_TO = 120;

/** One item takes 1,000 writes a second, so a limit is divided among items, each for this many calls a second. */
const CALLS_PER_STRIPE = 250;
const MOST_STRIPES = 64;

/**
 * The part of a limit that instances may hold for calls that have not come yet. So no call is refused below 90% of it,
 * with a margin for leases whose reply is lost.
 */
const SPARE_PART = 0.08;

/** The last tenth of a limit goes only to calls whose turn has come, so that reservations alone never fill it. */
const RESERVABLE_PART = 0.9;
/** A reservation is used or given back within this time, unless it is held during a slow check. */
const SETTLE_MS = 400;

type Window = {
  end: number;
  calls: number;
  /** Calls that are leased and not yet made. */
  held: number;
  /** Callers that wait for a lease. */
  waiting: number;
  /** Whether this instance has had a lease in this window. */
  leased: boolean;
  /** The calls that its last lease had beyond those of its callers, and how many it asks for next. */
  spare: number;
  wanted: number;
  /** Until then, calls are refused without asking the table. */
  fullUntil: number;
  /** The calls that the table had counted when this instance last saw it. */
  seen: number;
  stripes: number;
  /** The stripe that this instance leases from, until that is used up. */
  stripe: number | undefined;
  leasing?: Promise<void>;
};

const keyOf = (key: string, { calls, end }: Window, stripe = 0): Key => ({
  pk: `${calls <= EXACT_UP_TO ? 'calls' : 'leases'}#${key}#${end}${stripe ? `#${stripe}` : ''}`,
});

const stripesOf = ({ stripes }: Window): number[] => [...Array(stripes).keys()];

const markOf = (callId: string): string => digest(callId).slice(0, 10);
const countsEachCall = ({ calls }: Limit): boolean => calls <= EXACT_UP_TO;
/** A window of a second is too short for a call to wait in while reservations settle. */
const isReservable = (limit: Limit): boolean => countsEachCall(limit) && limit.windowMs === 60_000;
const isFull = ({ fullUntil }: Window): boolean => fullUntil > 0 && Date.now() < fullUntil;

/** The shares add up to the limit. */
const shareOf = ({ calls, stripes }: Window, stripe: number): number =>
  Math.floor(calls / stripes) + Number(stripe < calls % stripes);

export function openWindows(table: Table) {
  const windows = new LRUCache<string, Window>(upTo(20_000));

  function windowOf({ key, calls, windowMs }: Limit): Window {
    const now = Date.now();
    const end = now - (now % windowMs) + windowMs;
    let window = windows.get(key);
    if (window?.end !== end || window.calls !== calls) {
      const stripes = Math.min(Math.ceil((calls * 1000) / windowMs / CALLS_PER_STRIPE), MOST_STRIPES);
      const wanted = Math.floor(Math.min(calls / 1000, (calls / stripes) * (SPARE_PART / 4), 64));
      const stripe = Math.floor(Math.random() * stripes);
      const unused = { held: 0, waiting: 0, leased: false, spare: 0, fullUntil: 0, seen: 0 };
      window = { end, calls, wanted, stripes, stripe, ...unused };
      windows.set(key, window);
    }
    return window;
  }

  /**
   * The item's `marks` are a set with a digest of each call's id, so a repeat of the call, by the SDK or by the client,
   * counts once. A mark that is `reserved` too may be given back, unless a repeat has come to rely on it here.
   */
  async function count(key: string, window: Window, callId: string): Promise<boolean> {
    const mark = markOf(callId);
    const counted = await table.update(keyOf(key, window), {
      set: '#expires = :expires',
      add: '#marks :marks',
      delete: '#reserved :marks',
      if: 'attribute_not_exists(#marks) OR size(#marks) < :calls OR contains(#marks, :mark)',
      values: { expires: window.end / 1000 + 60, marks: new Set([mark]), mark, calls: window.calls },
    });
    window.seen = counted ? (counted.marks as Set<string>).size : window.calls;
    return counted !== undefined;
  }

  /**
   * For a window that has just refused a call. Recent reservations may yet be given back, so this either waits for
   * them, or notes for how long the window can be taken to stay full.
   */
  async function settle(limit: Limit, window: Window, mayWait: boolean): Promise<void> {
    const item = isReservable(limit) ? await table.get(keyOf(limit.key, window)) : undefined;
    const age = Date.now() - ((item?.reserved_at as number) ?? 0);
    if (mayWait && age < LIMITS.syncMs) await sleep(Math.min(Math.max(SETTLE_MS - age, 0), SETTLE_MS));
    else window.fullUntil = age < LIMITS.syncMs ? Date.now() + FRESH_MS : window.end;
  }

  async function reserve(key: string, window: Window, callId: string): Promise<Reservation | undefined> {
    const most = Math.floor(window.calls * RESERVABLE_PART);
    if (window.seen >= most) return undefined;
    const mark = markOf(callId);
    // A retry has the same mark, so the token keeps a give-back that the SDK repeats from freeing the retry's place.
    const token = randomToken().slice(0, 6);
    const own = { mark, marks: new Set([mark]), token, tokens: new Set([token]) };
    const values = { ...own, expires: window.end / 1000 + 60, most, now: Date.now() };
    const counted = await table.update(keyOf(key, window), {
      set: '#expires = :expires, #reserved_at = :now',
      add: '#marks :marks, #reserved :marks, #tokens :tokens',
      // A mark that is there already is a repeat's, and not this call's to give back.
      if: 'attribute_not_exists(#marks) OR (size(#marks) < :most AND NOT contains(#marks, :mark))',
      values,
    });
    if (!counted) return undefined;
    window.seen = (counted.marks as Set<string>).size;
    async function giveBack(): Promise<void> {
      const change = {
        delete: '#marks :marks, #reserved :marks, #tokens :tokens',
        if: 'contains(#reserved, :mark) AND contains(#tokens, :token)',
        values,
      };
      // If this fails the window admits one call fewer, and never more.
      const left = await table.update(keyOf(key, window), change).catch(() => undefined);
      if (left) Object.assign(window, { fullUntil: 0, seen: (left.marks as Set<string> | undefined)?.size ?? 0 });
    }
    return { end: window.end, giveBack };
  }

  /** Reads what these windows have used, and gives the function that lists a window's stripes with calls left. */
  async function readUsage(all: [string, Window][]): Promise<(key: string, window: Window) => number[]> {
    const pks = new Set(all.flatMap(([key, window]) => stripesOf(window).map((at) => keyOf(key, window, at).pk)));
    const items = await table.getMany([...pks].map((pk) => ({ pk })));
    const used = new Map(
      items.map(({ pk, marks, leased }) => [pk, (marks as Set<string>)?.size ?? (leased as number)]),
    );
    return (key, window) =>
      stripesOf(window).filter((at) => (used.get(keyOf(key, window, at).pk) ?? 0) < shareOf(window, at));
  }

  async function pickOpenStripe(key: string, window: Window): Promise<number | undefined> {
    const open = (await readUsage([[key, window]]))(key, window);
    return open[Math.floor(Math.random() * open.length)];
  }

  /**
   * Leases a call for each caller that waits, and `window.wanted` spare ones if the item has room for them. Its `spare`
   * is the sum of the spare calls in every instance's latest lease, and so bounds what frozen instances can strand.
   * A lease that the SDK repeats is lost, which admits fewer calls and never more.
   */
  async function lease(key: string, window: Window): Promise<void> {
    // The `await` also lets the callers whom the last lease left out be counted again.
    window.stripe = await (window.stripe ?? pickOpenStripe(key, window));
    const { stripe, waiting, wanted, spare: used } = window;
    if (stripe === undefined) {
      window.fullUntil = window.end;
      return;
    }
    const share = shareOf(window, stripe);
    const mostSpare = Math.floor(share * SPARE_PART);
    const ask = (spare: number, condition?: string): Promise<Item | undefined> =>
      table.update(keyOf(key, window, stripe), {
        set: '#expires = :expires',
        add: '#leased :batch, #spare :change',
        if: condition,
        values: {
          expires: window.end / 1000 + 60,
          batch: waiting + spare,
          change: spare - used,
          // First leases get half of the room. The rest is for instances that have shown that they use what they take.
          most: (window.leased ? mostSpare : Math.floor(mostSpare / 2)) - spare + used,
        },
      });
    // Whatever becomes of this request, the last lease must not be reported as used a second time.
    window.spare = 0;
    const generous = wanted > 0 ? await ask(wanted, 'attribute_not_exists(#spare) OR #spare <= :most') : undefined;
    const item = generous ?? ((await ask(0)) as Item);
    const spare = generous ? wanted : 0;
    const left = share - (item.leased as number);
    window.held += Math.max(0, waiting + spare + Math.min(left, 0));
    window.leased = true;
    window.fullUntil = left <= 0 && window.stripes === 1 ? window.end : 0;
    if (left <= 0) Object.assign(window, { stripe: undefined, wanted: 0 });
    else {
      // Leases grow with this instance's traffic, leave room for the others, and shrink toward the limit.
      const room = mostSpare - (item.spare as number) + spare;
      Object.assign(window, { spare, wanted: Math.floor(Math.min(spare * 2 + 1, room / 2, left / 8)) });
    }
  }

  function leaseOnce(key: string, window: Window): Promise<void> {
    window.leasing ??= lease(key, window).finally(() => {
      window.leasing = undefined;
    });
    return window.leasing;
  }

  function asksStorage(limit: Limit): boolean {
    const window = windowOf(limit);
    return window.held === 0 && !isFull(window);
  }

  /** Leases spare calls for one that is about to come, if this instance holds none. It counts no call. */
  async function leaseAhead(limit: Limit): Promise<void> {
    const window = windowOf(limit);
    if (countsEachCall(limit) || !asksStorage(limit) || window.leasing) return;
    window.wanted ||= 1;
    await leaseOnce(limit.key, window);
  }

  return {
    /** For each limit, the end of its window if that is full, or 0. */
    async peek(limits: Limit[]): Promise<(limit: Limit) => number> {
      const openStripesOf = await readUsage(limits.map((limit) => [limit.key, windowOf(limit)]));
      return (limit) => {
        const window = windowOf(limit);
        return window.held === 0 && openStripesOf(limit.key, window).length === 0 ? window.end : 0;
      };
    },

    isReservable,
    asksStorage,
    leaseAhead,
    isFull: (limit: Limit): boolean => windowOf(limit).held === 0 && isFull(windowOf(limit)),

    /** Does what can be done for a call before its turn. Never throws: without a reservation, `take` counts it. */
    async reserve(limit: Limit, callId = randomToken()): Promise<Reservation | undefined> {
      try {
        if (isReservable(limit)) return await reserve(limit.key, windowOf(limit), callId);
        await leaseAhead(limit);
      } catch {
        // `take` asks again, and reports the failure if it lasts.
      }
      return undefined;
    },

    /** Counts a call. Gives 0 when it is admitted, and otherwise the milliseconds until the next window. */
    async take(limit: Limit, callId: string): Promise<number> {
      for (let mayWait = true; ; mayWait = false) {
        const window = windowOf(limit);
        if (window.held > 0) {
          window.held--;
          return 0;
        }
        if (isFull(window)) return Math.max(1, window.end - Date.now());
        if (countsEachCall(limit)) {
          if (await count(limit.key, window, callId)) return 0;
          await settle(limit, window, mayWait);
        } else {
          window.waiting++;
          await leaseOnce(limit.key, window).finally(() => window.waiting--);
          // When the table answers slower than a window lasts, no lease would ever arrive in time.
          if (Date.now() > window.end + limit.windowMs) return limit.windowMs;
        }
      }
    },
  };
}
