import { authsOf } from '../../contract/auths.ts';
import type { Attempt, Call, Connector, Failure, Outcome, ReadCredential } from '../connector.ts';
import type { Network } from '../network.ts';
import { type Credential, scrubberFor } from './auth.ts';
import { credentialsFrom } from './credentials.ts';
import { type OnRotation, openTokens } from './oauth2.ts';
import { outcomeOf } from './outcome.ts';
import { refusalFor } from './refuse.ts';
import { buildRequest, type HttpRequest } from './request.ts';
import { sendWith } from './send.ts';
import { targetOf } from './target.ts';

type Dependencies = { readCredential: ReadCredential; network: Network; onRotation?: OnRotation };

export function openHttp({ readCredential, network, onRotation }: Dependencies): Connector {
  const fetchCredential = credentialsFrom(readCredential, openTokens(network, onRotation));

  async function send(call: Call, request: HttpRequest, { url, deadline }: Attempt): Promise<Outcome> {
    const { namespace, system } = call;
    const auths = authsOf(system);
    const { method, headers, body } = request;
    const { origin, path } = targetOf(url, request);
    const write = call.ability.effect === 'write';
    const privateNetwork = system.private_network;
    const outgoing = { origin, path, method, headers, body, deadline, write, privateNetwork };

    const obtain = async (rejected?: Credential[]): Promise<Credential[] | Failure> => {
      const found: Credential[] = [];
      for (const auth of auths) {
        const one = await fetchCredential(
          { namespace, auth, origin, deadline, privateNetwork },
          rejected?.[found.length],
        );
        if ('code' in one) return one;
        found.push(one);
      }
      return found;
    };

    const credentials = await obtain();
    if ('code' in credentials) return { kind: 'unsent', ...credentials };
    const first = await sendWith(network, outgoing, credentials, auths);

    // A 401 had no effect, and a secret may have been rotated, or the token revoked, since it was cached.
    if (auths.length > 0 && first.status === 401) {
      const fresh = await obtain(credentials);
      if ('code' in fresh) {
        if (system.auth?.type === 'oauth2') return { kind: 'unsent', ...fresh };
      } else if (fresh.some(({ stored }, at) => stored !== credentials[at]?.stored)) {
        const second = await sendWith(network, outgoing, fresh, auths);
        return outcomeOf(second.kind === 'unsent' ? first : second, system, scrubberFor([...credentials, ...fresh]));
      }
    }
    return outcomeOf(first, system, scrubberFor(credentials));
  }

  return {
    prepare(call) {
      let request: HttpRequest;
      try {
        request = buildRequest(call);
      } catch (error) {
        return refusalFor(error);
      }
      return {
        preview() {
          const { origin, path } = targetOf(call.system.base_url, request);
          const { method, headers, shown } = request;
          return { method, url: origin + path, headers: { ...headers }, ...(shown !== undefined && { body: shown }) };
        },
        send: (attempt) => send(call, request, attempt),
      };
    },
  };
}
