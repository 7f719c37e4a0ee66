import { useEffect, useRef, useState } from 'preact/hooks';
import { isUnderWay } from '../client/calls.ts';
import { GatewayError } from '../client/client.ts';
import type { Reply } from '../contract/api/replies/reply.ts';
import { isUnfinished, type Status } from '../contract/api/status.ts';
import { useSession } from './session.ts';

/** With both `data` and `error`, the data is from before a refresh that failed. */
export type Loading<T> = { data?: T; error?: Error; reload(): void };

/** Gives back an error to show, and ends the session if it says that the credential no longer holds. */
function useFailure(): (error: unknown) => Error {
  const { signOut } = useSession();
  return (error) => {
    if (error instanceof GatewayError && error.status === 401) signOut('Your sign-in has ended. Sign in again.');
    return error as Error;
  };
}

/** Loads again when `key` changes, and after as many milliseconds as `refreshMs` says while the tab is in view. */
export function useLoad<T>(key: string, load: () => Promise<T>, refreshMs?: (data?: T) => number | false): Loading<T> {
  const [state, setState] = useState<{ key?: string; data?: T; error?: Error }>({});
  const [round, setRound] = useState(0);
  const failure = useFailure();
  const refresh = (): void => setRound((count) => count + 1);
  function reload(): void {
    setState((before) => ({ ...before, error: undefined }));
    refresh();
  }

  useEffect(() => {
    const superseded = new AbortController();
    const { signal } = superseded;
    function settle(data: T | undefined, error?: unknown): void {
      if (signal.aborted) return;
      setState({ key, data, error: error === undefined ? undefined : failure(error) });
      const pause = refreshMs?.(data);
      if (!pause) return;
      const timer = setTimeout(() => document.hidden || refresh(), pause);
      signal.addEventListener('abort', () => clearTimeout(timer));
      document.addEventListener('visibilitychange', () => document.hidden || refresh(), { signal });
    }
    load().then(settle, (error) => settle(state.key === key ? state.data : undefined, error));
    return () => superseded.abort();
  }, [key, round]);

  return state.key === key ? { data: state.data, error: state.error, reload } : { reload };
}

const SLOWEST_MS = 10_000;

/** How soon to look at an action again. One that stays under way, as a paused one does, is looked at ever less. */
export function useRefreshInterval(): (status?: Status) => number | false {
  const last = useRef<{ status?: Status; since: number }>({ since: 0 });
  return (status) => {
    if (status !== last.current.status) last.current = { status, since: Date.now() };
    if (!status || !isUnfinished(status)) return false;
    return isUnderWay({ status }) ? Math.min(1000 + (Date.now() - last.current.since) / 20, SLOWEST_MS) : SLOWEST_MS;
  };
}

/** The action of a reply as it goes on, until it has ended. */
export function useFollowed(reply: Reply): Loading<Reply> {
  const { client } = useSession();
  const pace = useRefreshInterval();
  const { action_id: id, status } = reply;
  return useLoad(
    `${id} ${status}`,
    async () => (id && isUnfinished(status) ? client.getAction(id) : reply),
    (now = reply) => pace(now.status),
  );
}

type Page<T> = { items: T[]; cursor?: string; warning?: string };
export type Pages<T> = Loading<Page<T>> & { more: AsyncOperation<[]> };

// A filter that matches little gives empty pages that are not the last.
const EMPTY_PAGES_FOLLOWED = 5;

async function firstFilled<T>(read: (cursor?: string) => Promise<Page<T>>, cursor?: string): Promise<Page<T>> {
  let page = await read(cursor);
  for (let count = 0; page.items.length === 0 && page.cursor && count < EMPTY_PAGES_FOLLOWED; count++) {
    page = await read(page.cursor);
  }
  return page;
}

/** A list that grows by a page each time that `more` runs. */
export function usePages<T>(key: string, read: (cursor?: string) => Promise<Page<T>>): Pages<T> {
  const first = useLoad(key, () => firstFilled(read));
  const [grown, setGrown] = useState<{ from?: Page<T>; all?: Page<T> }>({});
  const data = grown.from === first.data ? grown.all : first.data;
  const more = useAsyncOperation(async () => {
    const { items, ...rest } = await firstFilled(read, data?.cursor);
    setGrown({ from: first.data, all: { items: [...(data?.items ?? []), ...items], ...rest } });
  });
  return { ...first, data, more };
}

export type AsyncOperation<Args extends unknown[]> = { run(...args: Args): void; busy: boolean; error?: Error };

/** Something that a person starts. While it runs, starting it again does nothing. */
export function useAsyncOperation<Args extends unknown[]>(
  work: (...args: Args) => Promise<void>,
): AsyncOperation<Args> {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  // State changes only with the next render, and a second click can come before that.
  const running = useRef(false);
  const failure = useFailure();
  async function run(...args: Args): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const error = await work(...args).then(() => undefined, failure);
    running.current = false;
    setState({ busy: false, error });
  }
  return { ...state, run };
}
