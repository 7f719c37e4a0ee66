import type { Embeddings } from '../../../publish/embeddings/embeddings.ts';
import { describeProgress } from '../../../publish/embeddings/progress.ts';
import type { Outcome } from './outcome.ts';

export async function checkEmbeddings(embeddings: Embeddings, namespace?: string): Promise<Outcome[]> {
  const [fault, progress] = await Promise.all([embeddings.check(), embeddings.progressOf(namespace)]);
  if (fault) {
    const next = 'Check the settings of embeddings and their server, then apply the catalog.';
    return [{ status: 'problem', summary: `Search goes by words alone. ${fault}`, next }];
  }
  if (progress.unembedded === 0)
    return [{ status: 'ok', summary: `Every ability is embedded by ${embeddings.model}.` }];
  const next = 'Wait a minute, or apply the catalog, which waits for them.';
  return [{ status: progress.problem ? 'problem' : 'unchecked', summary: describeProgress(progress), next }];
}
