import { EMBEDDING_MODEL, ENV, type Environment } from '../../aws/settings.ts';
import { digest } from '../../base/digest.ts';
import type { EmbeddingServer } from './settings.ts';
import { unitOf, type Vector } from './vectors.ts';

export type Embedder = {
  /** Differs whenever the settings that decide a vector do. */
  id: string;
  model: string;
  /** Gives a vector for each text, or throws, at the latest at `deadline`. */
  embed(texts: string[], deadline: number): Promise<Vector[]>;
};

export type Provider = (texts: string[], deadline: number) => Promise<number[][]>;

/** Nothing, unless the deployment has embeddings. */
export function openEmbedder(env: Environment): Embedder | undefined {
  const setting = env[ENV.embeddings];
  if (!setting) return undefined;
  const server: EmbeddingServer | undefined = setting === 'true' ? undefined : JSON.parse(setting);
  const model = server?.model ?? EMBEDDING_MODEL;
  let provider: Promise<Provider> | undefined;
  return {
    id: digest(JSON.stringify([model, server?.url.replace(/\/+$/, ''), server?.dimensions])),
    model,
    async embed(texts, deadline) {
      provider ??= server
        ? import('./openai.ts').then(({ openServer }) => openServer(server, env))
        : import('./bedrock.ts').then(({ openBedrock }) => openBedrock(env));
      return (await (await provider)(texts, deadline)).map(unitOf);
    },
  };
}
