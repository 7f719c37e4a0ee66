import { LRUCache } from 'lru-cache';
import type { Key, Table } from '../aws/table.ts';
import { digest } from '../contract/digest.ts';

/** At most `calls` in each fixed window of the clock. */
export type Limit = { key: string; calls: number; windowMs: number };

export type Windows = ReturnType<typeof openWindows>;

/** Up to this figure every call is counted in the table. Above it, an instance leases calls in batches. */
const EXACT_UP_TO = 120;

type Window = { end: number; calls: number; held: number; batch: number; full: boolean; leasing?: Promise<void> };

const keyOf = (key: string, { calls, end }: Window): Key => ({
  pk: `${calls <= EXACT_UP_TO ? 'calls' : 'leases'}#${key}#${end}`,
});

export function openWindows(table: Table) {
  const windows = new LRUCache<string, Window>({ max: 20_000 });

  function windowOf({ key, calls, windowMs }: Limit): Window {
    const now = Date.now();
    const end = now - (now % windowMs) + windowMs;
    let window = windows.get(key);
    if (window?.end !== end || window.calls !== calls) {
      window = { end, calls, held: 0, batch: Math.min(Math.ceil(calls / 1000), 64), full: false };
      windows.set(key, window);
    }
    return window;
  }

  /** The item holds a mark per call, so a repeat of the call, by the SDK or by the client, counts once. */
  async function count(key: string, window: Window, callId: string): Promise<boolean> {
    const mark = digest(callId).slice(0, 10);
    const counted = await table.update(keyOf(key, window), {
      set: '#expires = :expires',
      add: '#marks :marks',
      if: 'attribute_not_exists(#marks) OR size(#marks) < :calls OR contains(#marks, :mark)',
      values: { expires: window.end / 1000 + 60, marks: new Set([mark]), mark, calls: window.calls },
    });
    if (!counted) window.full = true;
    return counted !== undefined;
  }

  /** A lease that the SDK repeats is lost, which admits fewer calls and never more. */
  async function lease(key: string, window: Window): Promise<void> {
    const { batch, calls } = window;
    const values = { expires: window.end / 1000 + 60, batch };
    const item = await table.update(keyOf(key, window), { set: '#expires = :expires', add: '#leased :batch', values });
    const left = calls - (item?.leased as number);
    window.held += Math.max(0, Math.min(batch, batch + left));
    window.full = left <= 0;
    // Batches grow with this instance's traffic and shrink toward the limit, so few calls are left stranded.
    window.batch = Math.max(1, Math.min(batch * 2, Math.floor(left / 16)));
  }

  return {
    /** For each limit, the end of its window if that is full, or 0. */
    async peek(limits: Limit[]): Promise<(limit: Limit) => number> {
      const pks = new Set(limits.map((limit) => keyOf(limit.key, windowOf(limit)).pk));
      const items = await table.getMany([...pks].map((pk) => ({ pk })));
      const used = new Map(
        items.map(({ pk, marks, leased }) => [pk, (marks as Set<string>)?.size ?? (leased as number)]),
      );
      return (limit) => {
        const window = windowOf(limit);
        return window.held === 0 && (used.get(keyOf(limit.key, window).pk) ?? 0) >= limit.calls ? window.end : 0;
      };
    },

    /** Counts a call. Gives 0 when it is admitted, and otherwise the milliseconds until the next window. */
    async take(limit: Limit, callId: string): Promise<number> {
      for (;;) {
        const window = windowOf(limit);
        if (window.held > 0) {
          window.held--;
          return 0;
        }
        if (window.full) return Math.max(1, window.end - Date.now());
        if (limit.calls <= EXACT_UP_TO) {
          if (await count(limit.key, window, callId)) return 0;
        } else {
          window.leasing ??= lease(limit.key, window).finally(() => {
            window.leasing = undefined;
          });
          await window.leasing;
          // When the table answers slower than a window lasts, no lease would ever arrive in time.
          if (Date.now() > window.end + limit.windowMs) return limit.windowMs;
        }
      }
    },
  };
}
