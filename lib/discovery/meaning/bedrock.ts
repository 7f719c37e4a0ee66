import { BedrockRuntimeClient, InvokeModelCommand } from '@aws-sdk/client-bedrock-runtime';
import pMap from 'p-map';
import * as z from 'zod';
import { clientConfig, withoutRetries } from '../../aws/clients.ts';
import { EMBEDDING_MODEL, type Environment } from '../../aws/settings.ts';
import type { Provider } from './embedder.ts';
import { EmbeddingError } from './error.ts';
import { PROBE } from './texts.ts';

const DIMENSIONS = 256;
const PASSING = new Set(['ThrottlingException', 'ServiceUnavailableException', 'ModelNotReadyException']);

const replySchema = z.object({ embedding: z.array(z.number()).length(DIMENSIONS) });

/** Amazon Titan, which takes one text a request. */
export function openBedrock(env: Environment): Provider {
  // A search goes on without an answer, which beats waiting for a retry.
  const client = new BedrockRuntimeClient(withoutRetries(clientConfig(env, 'BEDROCK_RUNTIME')));
  let probe: number[] | undefined;

  async function embed(inputText: string, deadline: number): Promise<number[]> {
    // The model behind this id never changes.
    if (inputText === PROBE && probe) return probe;
    const body = JSON.stringify({ inputText, dimensions: DIMENSIONS, normalize: true });
    const command = new InvokeModelCommand({ modelId: EMBEDDING_MODEL, contentType: 'application/json', body });
    const abortSignal = AbortSignal.timeout(Math.max(deadline - Date.now(), 1));
    const { embedding } = await client
      .send(command, { abortSignal })
      .then((reply) => replySchema.parse(JSON.parse(reply.body.transformToString())))
      .catch(({ name, message }: Error) => {
        const kind = PASSING.has(name) ? 'passing' : undefined;
        throw new EmbeddingError(`Bedrock gave no embedding (${name}).`, { kind, said: message });
      });
    if (inputText === PROBE) probe = embedding;
    return embedding;
  }

  return (texts, deadline) => pMap(texts, (text) => embed(text, deadline), { concurrency: 4 });
}
