import { urlRefusal } from '../../connectors/address.ts';
import { httpUrl } from '../../contract/fields.ts';
import { MAX_DIMENSIONS } from './vectors.ts';

/** A server with OpenAI's embeddings API. `keySecret` names the secret that holds its API key. */
export type EmbeddingServer = { url: string; model: string; dimensions?: number; keySecret?: string };

/** The first setting that cannot work, and what is wrong with it. It never repeats the URL, which may hold a password. */
export function faultIn(
  { url, model, dimensions }: Partial<EmbeddingServer>,
  allowLoopback: boolean,
): [setting: keyof EmbeddingServer, fault: string] | undefined {
  if (!url || !httpUrl.safeParse(url).success) {
    return ['url', 'must be an http or https URL without credentials, such as https://api.openai.com/v1'];
  }
  const address = new URL(url);
  if (/\/embeddings\/*$/.test(address.pathname)) return ['url', 'must be given without /embeddings, which is added'];
  const refusal = urlRefusal(address, { privateNetwork: true, allowLoopback, blockedPorts: [] });
  if (refusal) return ['url', `may not be called: ${refusal}`];
  if (!model?.trim()) return ['model', 'must name a model, such as text-embedding-3-small'];
  if (dimensions !== undefined && !(Number.isInteger(dimensions) && dimensions >= 1 && dimensions <= MAX_DIMENSIONS)) {
    return ['dimensions', `must be a whole number from 1 to ${MAX_DIMENSIONS}`];
  }
  return undefined;
}
