import { AsyncLocalStorage } from 'node:async_hooks';
import { vi } from 'vitest';
import type { World } from './world.ts';

/** A process. Once it has crashed, nothing more reaches it, and so it does nothing more. */
export type Instance = { name: string; crashed: boolean };

/** One call of a function: whatever the code under test does, it does as one of these. */
export type Invocation = { world: World; instance: Instance; label: string; started: number };

export const invocations = new AsyncLocalStorage<Invocation>();

export type Time = ReturnType<typeof openTime>;

/** A clock that moves only from one event to the next, so that a day takes no time and a seed repeats its run. */
export function openTime() {
  const events: { at: number; happen(): unknown }[] = [];

  function after(ms: number, happen: () => unknown) {
    const at = Date.now() + Math.max(0, Math.ceil(ms));
    events.splice(events.findLastIndex((event) => event.at <= at) + 1, 0, { at, happen });
  }

  return {
    after,

    sleep: (ms: number, instance?: Instance) =>
      new Promise<void>((resolve) => after(ms, () => instance?.crashed || resolve())),

    /** Everything that is under way stands still meanwhile, as on a machine that is suspended. */
    jump: (ms: number) => vi.setSystemTime(Date.now() + ms),

    async runUntil(end: number) {
      for (;;) {
        // Lets the code under test run until all of it waits for an event.
        await new Promise(setImmediate);
        const [event] = events;
        if (!event || event.at > end) break;
        events.shift();
        if (event.at > Date.now()) vi.setSystemTime(event.at);
        await event.happen();
      }
      if (end > Date.now()) vi.setSystemTime(end);
    },
  };
}
