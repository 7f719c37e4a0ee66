import type { Attempt, Call, Connector, Outcome, ReadCredential } from '../connector.ts';
import type { Network } from '../network.ts';
import { scrubberOf } from '../scrub.ts';
import { NO_CREDENTIAL } from './auth.ts';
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
    const { auth } = system;
    const { method, headers, body } = request;
    const { origin, path } = targetOf(url, request);
    const write = call.ability.effect === 'write';
    const privateNetwork = system.private_network;
    const outgoing = { origin, path, method, headers, body, deadline, write, privateNetwork };

    const credential = auth
      ? await fetchCredential({ namespace, auth, origin, deadline, privateNetwork })
      : NO_CREDENTIAL;
    if ('code' in credential) return { kind: 'unsent', ...credential };
    const first = await sendWith(network, outgoing, credential, auth);

    // A 401 had no effect, and the secret may have been rotated, or the token revoked, since it was cached.
    if (auth && first.status === 401) {
      const fresh = await fetchCredential({ namespace, auth, origin, deadline, privateNetwork }, credential);
      if ('code' in fresh && auth.type === 'oauth2') return { kind: 'unsent', ...fresh };
      if ('stored' in fresh && fresh.stored !== credential.stored) {
        const second = await sendWith(network, outgoing, fresh, auth);
        const scrubber = scrubberOf([...credential.secrets, ...fresh.secrets]);
        return outcomeOf(second.kind === 'unsent' ? first : second, system, scrubber);
      }
    }
    return outcomeOf(first, system, credential.scrubber);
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
