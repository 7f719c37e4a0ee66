import type { Readable } from 'node:stream';
import { createSecureContext, type SecureContext } from 'node:tls';
import { UndiciHttpHandler } from '@smithy/undici-http-handler';
import { buildConnector, Client, type Dispatcher } from 'undici';

/** Long enough to outlast the freezes between most calls, and short of the minute after which servers often hang up. */
const KEEP_MS = 55_000;
/** A connection that has answered this recently is taken to be alive. */
const ALIVE_MS = 4000;

export type RequestHandler = UndiciHttpHandler & {
  /** For requests that are not repeated. It shares the connections, but takes none that may have died. */
  cautious(): UndiciHttpHandler;
};

/** Each client is one socket. `since` is by the wall clock, as timers stand still in a frozen Lambda. */
type Idle = { client: Client; since: number };

/**
 * Node would make one for each connection. The first loads the certificate authorities, which is best done while a
 * function starts, and not in its first call.
 */
let secureContext: SecureContext | undefined;

/** The connections of one SDK client. They outlast a freeze, and one that died in it costs at most one attempt. */
export function openRequestHandler(timeout: number, overTls: boolean): RequestHandler {
  if (overTls) secureContext ??= createSecureContext();
  // With one connector for all, a new socket resumes the TLS session of an earlier one, and so checks no certificate again.
  const connect = buildConnector({ timeout, secureContext });
  const options = { headersTimeout: timeout, bodyTimeout: timeout, connect, keepAliveTimeout: KEEP_MS };
  /** For each origin, oldest first. */
  const idleAt = new Map<unknown, Idle[]>();
  const all = new Set<Client>();

  function drop(client: Client): void {
    all.delete(client);
    void client.destroy();
  }

  function dropOlderThan(ms: number, idle: Idle[]): void {
    while (idle[0] && Date.now() - idle[0].since > ms) drop((idle.shift() as Idle).client);
  }

  async function send(request: Dispatcher.RequestOptions, mostIdleMs: number): Promise<Dispatcher.ResponseData> {
    const { origin } = request;
    const idle = idleAt.get(origin) ?? [];
    idleAt.set(origin, idle);
    dropOlderThan(mostIdleMs, idle);
    const client = idle.pop()?.client ?? new Client(origin as string, options);
    all.add(client);
    const failed = (): void => {
      drop(client);
      // What killed this connection has probably killed its neighbours, and the SDK's next attempt must not meet them.
      dropOlderThan(-1, idle);
    };
    try {
      const response = await client.request(request);
      response.body.once('end', () => all.has(client) && idle.push({ client, since: Date.now() })).on('error', failed);
      return response;
    } catch (error) {
      failed();
      throw error;
    }
  }

  async function destroy(): Promise<void> {
    idleAt.clear();
    for (const client of all) drop(client);
  }

  function handlerOf(mostIdleMs: number): UndiciHttpHandler {
    const request = (given: Dispatcher.RequestOptions) => send(given, mostIdleMs);
    // These three are all that the handler asks of a dispatcher.
    return new UndiciHttpHandler({ dispatcher: { request, destroy, close: destroy } as Dispatcher });
  }

  return Object.assign(handlerOf(KEEP_MS), { cautious: () => handlerOf(ALIVE_MS) });
}

/** The SDK's own collector loads web streams to see whether it has one, and pipes each reply into a second stream. */
export function collectBody(body: Readable): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  return new Promise((resolve, reject) => {
    const done = (): void => resolve(Buffer.concat(chunks));
    if (body.errored) reject(body.errored);
    else if (body.readableEnded) done();
    else
      body
        .on('data', (chunk) => chunks.push(chunk))
        .on('end', done)
        .on('error', reject);
  });
}
