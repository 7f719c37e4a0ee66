import type { Reply } from '../contract/api/replies/reply.ts';
import { isUnfinished } from '../contract/api/status.ts';
import { type ClientOptions, GatewayError, type openTransport, type Request } from './transport.ts';

/** `signal` ends the retries. A request that is under way is never abandoned, since its answer says what happened. */
export type RetryOptions = { signal?: AbortSignal; onRetry?: (seconds: number, cause: string) => void };

type Answer<T> = { value: T; error?: undefined } | { value?: undefined; error: GatewayError };

/** `doubt`: the request may have been carried out. `seconds`: how long the gateway asks to wait. */
type RetryableFailure = { doubt: boolean; seconds?: number; cause: string };

export function sleep(seconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : seconds * 1000);
    signal?.addEventListener('abort', end);
  });
}

/** Nothing for a failure that a retry cannot help. */
function retryableFailureOf(reply: Reply | undefined, error?: GatewayError): RetryableFailure | undefined {
  if (reply?.error?.retryable) {
    const { code, retry_after_seconds: seconds } = reply.error;
    const cause = reply.summary;
    // Not retried: the caller must stop a loop and a person must lift a pause, so waiting would only hide the problem.
    if (code === 'loop_detected' || code === 'paused') return undefined;
    if (reply.status === 'refused') return { doubt: false, seconds, cause };
    const open = code === 'in_progress' || (code === 'interrupted' && reply.status === 'unknown');
    return open ? { doubt: true, seconds, cause } : undefined;
  }
  if (!error) return undefined;
  // API Gateway's own throttle, which passes nothing on.
  if (error.status === 429) return reply ? undefined : { doubt: false, cause: error.message };
  return (error.status ?? 500) >= 500 ? { doubt: !error.unsent, cause: error.message } : undefined;
}

/** The transport, sending a request again only where that cannot act twice. */
export function withRetries(
  transport: ReturnType<typeof openTransport>,
  { retries = 3, maxWaitSeconds = 60 }: ClientOptions,
) {
  if (!Number.isInteger(retries) || retries < 0 || !(maxWaitSeconds >= 0 && maxWaitSeconds <= 86_400)) {
    throw new GatewayError('retries must be a whole number from 0, and maxWaitSeconds from 0 to 86400.', {
      unsent: true,
    });
  }

  /** `repeatable`: a second copy of the request does nothing that the first did. */
  async function persist<T>(
    send: () => Promise<T>,
    replyIn: (value: T) => Reply | undefined,
    repeatable: boolean,
    { signal, onRetry }: RetryOptions = {},
  ): Promise<{ last: Answer<T>; doubted?: Answer<T> }> {
    let doubted: Answer<T> | undefined;
    for (let tries = 0, waited = 0; ; tries++) {
      const last: Answer<T> = await send().then(
        (value) => ({ value }),
        (error) => (error instanceof GatewayError ? { error } : Promise.reject(error)),
      );
      const failure = retryableFailureOf(last.error ? last.error.reply : replyIn(last.value as T), last.error);
      if (failure?.doubt) doubted = last;
      if (!failure || tries >= retries || (failure.doubt && !repeatable)) return { last, doubted };
      const seconds = failure.seconds ?? 0.25 * 2 ** tries * (0.75 + Math.random() / 2);
      waited += seconds;
      if (waited > maxWaitSeconds) return { last, doubted };
      onRetry?.(seconds, failure.cause);
      await sleep(seconds, signal);
      if (signal?.aborted) return { last, doubted };
    }
  }

  const itself = (reply: Reply): Reply => reply;
  const outcome = <T>({ value, error }: Answer<T>): T => {
    if (error) throw error;
    return value as T;
  };

  const repeat = async <T>(send: () => Promise<T>): Promise<T> =>
    outcome((await persist(send, () => undefined, true)).last);

  return {
    download: (path: string) => repeat(() => transport.download(path)),

    /** A POST that does no harm if it is carried out twice. */
    repeatable: <T>(path: string, request: Request): Promise<T> =>
      repeat(() => transport.data<T>('POST', path, request)),

    async data<T>(method: string, path: string, request?: Request): Promise<T> {
      const send = (): Promise<T> => transport.data<T>(method, path, request);
      return method === 'GET' ? repeat(send) : send();
    },

    /** A decision. Its repeat would be refused as a conflict, so it is tried again only if it was not carried out. */
    reply: async (path: string, body: unknown): Promise<Reply> =>
      outcome((await persist(() => transport.reply(path, body), itself, false)).last),

    /** A call or a plan, under one key however often it is sent. */
    async call(
      request: { idempotency_key?: string | null },
      options?: RetryOptions,
      path = '/v1/reach',
    ): Promise<Reply> {
      const idempotency_key = request.idempotency_key ?? crypto.randomUUID();
      const body = request.idempotency_key == null ? { ...request, idempotency_key, auto_key: true } : request;
      const { last, doubted } = await persist(() => transport.reply(path, body), itself, true, options);
      // A refused retry does not show that the first request had no effect, unless the guard would refuse every try.
      const { status, action_id, error } = last.value ?? { status: 'refused' };
      // The earlier action that this one duplicates is unfinished. If that fails, the first request may still be
      // admitted.
      const passing = error?.retryable || (error?.earlier && isUnfinished(error.earlier.status));
      const settles = status !== 'refused' || (action_id !== undefined && !passing);
      const answer = settles ? last : (doubted ?? last);
      if (answer.error) answer.error.idempotencyKey = idempotency_key;
      return outcome(answer);
    },
  };
}
