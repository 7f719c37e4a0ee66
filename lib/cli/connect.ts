import { type Client, type ClientOptions, createClient, GatewayError } from '../client/client.ts';
import { locateDev } from '../local/locate.ts';
import { sendByNode } from './http.ts';

export async function connect(user?: string): Promise<Client> {
  // A person would rather be told of a rate limit than wait for it to pass, so only a short wait is retried.
  return createClient({ ...(await findGateway()), maxWaitSeconds: 2, user });
}

/** The gateway that REACH_URL and REACH_KEY name, with a running `dev` filling in what is missing. */
export async function findGateway(): Promise<ClientOptions> {
  const url = process.env.REACH_URL?.trim();
  const key = process.env.REACH_KEY?.trim();
  if (url && key) return { url, key, http: sendByNode };
  const dev = await locateDev();
  // The local admin key goes to the local gateway alone.
  if (url && url.replace(/\/+$/, '') !== dev?.url) {
    throw new GatewayError('REACH_URL is set but REACH_KEY is not. Set REACH_KEY to an API key of that gateway.', {
      unsent: true,
    });
  }
  if (!dev)
    throw new GatewayError('No gateway was found. Start `agent-reach dev`, or set REACH_URL and REACH_KEY.', {
      unsent: true,
    });
  return { url: dev.url, key: key || dev.key, http: sendByNode };
}
