import type { LookupAddress } from 'node:dns';
import { createSecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { ENV, type Environment } from '../aws/settings.ts';
import { type AddressRules, urlRefusal } from './address.ts';
import { msUntil } from './deadline.ts';
import { DeadlineError, type Exchange, exchangeOn, type Outgoing, unsent } from './exchange.ts';
import { prepareToRead } from './http/body.ts';
import { AddressError, checkedLookup, openPool, type Pool } from './pool.ts';

export type { Exchange, Outgoing };

/** The one way out for HTTP: every connection is checked against the address rules. */
export type Network = {
  /** Never throws, never follows a redirect and never sends twice. */
  exchange(request: Outgoing): Promise<Exchange>;
  /** For a library that makes its own connections: the addresses of a host that it may use. Throws if there are none. */
  resolve(host: string, port: number, privateNetwork: boolean, deadline: number): Promise<LookupAddress[]>;
  /** Why a URL may not be called, as far as can be told without resolving its host. */
  refusalOf(url: string, privateNetwork: boolean): string | undefined;
};

export function openNetwork(env: Environment): Network {
  const allowLoopback = env[ENV.allowLoopback] === 'true';
  const blockedPorts = (env[ENV.blockedPorts] ?? '').split(',').map(Number);
  const rulesOf = (privateNetwork: boolean): AddressRules => ({ privateNetwork, allowLoopback, blockedPorts });
  const pools = new LRUCache<string, Pool>({ max: 1000, dispose: (pool) => pool.drain() });

  function poolOf({ origin, privateNetwork, tls }: Outgoing): Pool {
    // A socket opened for a private system must never serve a public one, nor one certificate's serve another's.
    const place = privateNetwork ? `private ${origin}` : origin;
    const key = tls ? `${tls.id} ${place}` : place;
    let pool = pools.get(key);
    if (!pool) {
      pool = openPool(origin, rulesOf(privateNetwork), tls && createSecureContext(tls));
      pools.set(key, pool);
    }
    return pool;
  }

  const network: Network = {
    async exchange(request) {
      if (request.upload) return request.upload.send({ ...request, upload: undefined }, network.exchange);
      let pool: Pool;
      let client: ReturnType<Pool['take']>;
      try {
        pool = poolOf(request);
        if (pool.refusal) throw new AddressError(pool.refusal);
        client = pool.take(request.write);
      } catch (error) {
        return unsent(error as Error, request.origin);
      }
      const result = await exchangeOn(client, request);
      if (result.kind === 'reply' && result.body) {
        pool.release(client);
        // Every protocol reads a body without waiting. If the decoder cannot be loaded, the body cannot be read.
        const loading = prepareToRead(result.body, result.headers);
        if (loading) await loading.catch(() => undefined);
      } else void client.destroy();
      return result;
    },
    resolve: (host, port, privateNetwork, deadline) =>
      new Promise((resolve, reject) => {
        const timer = setTimeout(() => reject(new DeadlineError()), msUntil(deadline));
        checkedLookup(port, rulesOf(privateNetwork))(host, { all: true }, (error, found) => {
          clearTimeout(timer);
          if (error) reject(error);
          else resolve(found as LookupAddress[]);
        });
      }),
    refusalOf: (url, privateNetwork) =>
      URL.canParse(url) ? urlRefusal(new URL(url), rulesOf(privateNetwork)) : 'it is not a URL',
  };
  return network;
}
