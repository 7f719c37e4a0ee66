import * as z from 'zod';
import { cached } from '../../aws/cache.ts';
import { openSecrets } from '../../aws/secrets.ts';
import type { Environment } from '../../aws/settings.ts';
import { asUtf8, clip } from '../../base/text.ts';
import { retryAfterMsOf } from '../../connectors/http/retry-after.ts';
import { type Exchange, openNetwork } from '../../connectors/network.ts';
import { scrubberOf } from '../../connectors/scrub.ts';
import type { Provider } from './embedder.ts';
import { EmbeddingError } from './error.ts';
import type { EmbeddingServer } from './settings.ts';
import { PROBE } from './texts.ts';
import { MAX_DIMENSIONS } from './vectors.ts';

/** OpenAI takes 2,048 texts in a request, and Hugging Face's server 32. */
const BATCH = 32;
/** A text that is refused at this length is not refused for its length. */
const SHORT_CHARACTERS = 100;
const KEY_MS = 60_000;
const REPLY_BYTES = 16 * 2 ** 20;

// llama.cpp answers 500 to a text that is longer than its batch.
const OF_THE_INPUT = [400, 413, 422, 500];
const PASSING = [408, 429, 502, 503, 504];
const ADVICE: Record<number, string> = {
  401: 'check the API key',
  403: 'check the API key, and that it may use the model',
  404: "check the model's name, and the URL, which often ends in /v1",
  429: 'its rate limit or quota is used up',
};

// Gemini leaves out an index of 0.
const replySchema = z.object({
  data: z.array(z.object({ index: z.int().optional(), embedding: z.array(z.number()).min(1) })),
});

/** `POST URL/embeddings`, as OpenAI has it. */
export function openServer({ url, model, dimensions, keySecret }: EmbeddingServer, env: Environment): Provider {
  const { origin, pathname, search } = new URL(url);
  const path = `${pathname.replace(/\/+$/, '')}/embeddings${search}`;
  const network = openNetwork(env);
  const keys = cached((name) => readKey(env, name), { ms: KEY_MS });

  async function ask(input: string[], deadline: number): Promise<number[][]> {
    const key = keySecret && (await keys.get(keySecret));
    const reply = await network.exchange({
      origin,
      path,
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
      // Floats are the default, and some servers, such as Voyage's, refuse an `encoding_format` that says so.
      body: JSON.stringify({ model, input: input.map(asUtf8), dimensions }),
      deadline,
      // Whoever runs the gateway chose the address, and a model is often served inside their network.
      privateNetwork: true,
      write: false,
      maxBytes: REPLY_BYTES,
    });
    if (reply.kind !== 'reply') {
      throw new EmbeddingError(reply.message, { kind: reply.kind === 'broken' ? 'passing' : undefined });
    }
    if (reply.status === 401) keys.forget();
    if (reply.status !== 200) throw refusalIn(reply, origin, key);
    return vectorsIn(reply.body, input.length, origin);
  }

  /** Servers limit both the number of texts and their tokens, and none says so in a way that a program can read. */
  async function askWithinLimits(texts: string[], deadline: number): Promise<number[][]> {
    try {
      if (texts.length <= BATCH) return await ask(texts, deadline);
    } catch (error) {
      if (!(error instanceof EmbeddingError) || error.details.kind !== 'input') throw error;
      const [text = ''] = texts;
      // A server that refuses even this text has a fault of its own, and would refuse every other.
      if (texts.length === 1 && text === PROBE) throw new EmbeddingError(error.message, { said: error.details.said });
      if (texts.length === 1 && text.length <= SHORT_CHARACTERS) throw error;
      if (texts.length === 1) return askWithinLimits([text.slice(0, text.length >> 1)], deadline);
    }
    const half = texts.length >> 1;
    const first = await askWithinLimits(texts.slice(0, half), deadline);
    return [...first, ...(await askWithinLimits(texts.slice(half), deadline))];
  }
  return askWithinLimits;
}

async function readKey(env: Environment, name: string): Promise<string> {
  const secret = 'The secret with the API key for embeddings';
  const value = await openSecrets(env)
    .read(name)
    .catch((error: Error) => Promise.reject(new EmbeddingError(`${secret} could not be read (${error.name}).`)));
  const key = value?.trim();
  if (!key) throw new EmbeddingError(`${secret} is missing or empty.`);
  if (!/^(?!\{)[!-~]+$/.test(key)) throw new EmbeddingError(`${secret} must hold the key alone, as plain text.`);
  return key;
}

function refusalIn(reply: Exchange & { kind: 'reply' }, origin: string, key?: string): EmbeddingError {
  const { status, body } = reply;
  const advice = ADVICE[status];
  // OpenAI quotes the ends of a key that it refuses.
  const text = status === 401 ? '' : scrubberOf(key ? [key] : []).text(body?.toString() ?? '');
  return new EmbeddingError(`${origin} answered ${status}${advice ? `: ${advice}` : ''}.`, {
    kind: OF_THE_INPUT.includes(status) ? 'input' : PASSING.includes(status) ? 'passing' : undefined,
    retryAfterMs: retryAfterMsOf(reply),
    said: clip(text.replace(/\s+/g, ' ').trim(), 300),
  });
}

function vectorsIn(body: Buffer | undefined, count: number, origin: string): number[][] {
  const fault = (cause: string): EmbeddingError => new EmbeddingError(`The reply of ${origin} ${cause}.`);
  let data: z.output<typeof replySchema>['data'];
  try {
    ({ data } = replySchema.parse(JSON.parse(String(body))));
  } catch {
    throw fault('is not JSON with lists of numbers at data[].embedding; check the URL, which often ends in /v1');
  }
  const byIndex = new Map(data.map(({ index, embedding }, at) => [index ?? at, embedding]));
  const vectors = Array.from({ length: count }, (_, at) => byIndex.get(at) ?? []);
  if (data.length !== count || vectors.some(({ length }) => length === 0 || length !== vectors[0]?.length)) {
    throw fault('does not have one embedding for each text, all of one length');
  }
  if (vectors.some(({ length }) => length > MAX_DIMENSIONS)) throw fault(`has over ${MAX_DIMENSIONS} dimensions`);
  return vectors;
}
