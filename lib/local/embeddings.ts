import { openSecrets } from '../aws/secrets.ts';
import { ENV, type Environment, required } from '../aws/settings.ts';
import { type EmbeddingServer, faultIn } from '../discovery/meaning/settings.ts';

export type LocalEmbeddings = Partial<Omit<EmbeddingServer, 'keySecret'>>;

/** Nothing if no setting is given. */
export function checkEmbeddings(given: LocalEmbeddings = {}): EmbeddingServer | undefined {
  if (Object.values(given).every((value) => value === undefined)) return undefined;
  if (given.url === undefined || given.model === undefined) {
    throw new Error('Embeddings need both --embeddings-url and --embeddings-model.');
  }
  const fault = faultIn(given, true);
  if (fault) throw new Error(`--embeddings-${fault.join(' ')}.`);
  return given as EmbeddingServer;
}

/** The functions read the key from a secret, as they do on AWS. */
export async function embeddingsEnv(env: Environment, server: EmbeddingServer, key?: string): Promise<Environment> {
  const keySecret = key ? `${required(env, ENV.stack)}/embeddings-key` : undefined;
  if (key && keySecret) await openSecrets(env).write(keySecret, key);
  return { [ENV.embeddings]: JSON.stringify({ ...server, keySecret }) };
}
