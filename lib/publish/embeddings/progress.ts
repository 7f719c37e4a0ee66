import { counted } from '../../base/text.ts';
import type { EmbeddingProgress } from '../../contract/api/replies/admin.ts';

export function describeProgress({ unembedded, problem }: EmbeddingProgress): string {
  const lacking = `Embeddings are missing for ${counted(unembedded, 'ability', 'abilities')}, which search finds by words alone until the gateway has added them.`;
  return problem ? `${lacking} ${problem}` : lacking;
}
