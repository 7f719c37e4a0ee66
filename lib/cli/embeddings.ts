import type { Client } from '../client/client.ts';
import type { EmbeddingProgress, Publication } from '../contract/api/replies/admin.ts';
import { describeProgress } from '../publish/embeddings/progress.ts';

/** Someone else's turn may be spent on other namespaces. */
const TURNS_WITHOUT_PROGRESS = 3;

/** Has the gateway embed what a publish had no time for, and gives the publish's warnings as they then stand. */
export async function untilEmbedded(
  client: Client,
  { namespace, warnings, embeddings }: Publication,
  onProgress?: (unembedded: number) => void,
): Promise<string[]> {
  if (!embeddings) return warnings;
  let progress: EmbeddingProgress = embeddings;
  for (let idle = 0; progress.unembedded > 0 && !progress.problem && idle < TURNS_WITHOUT_PROGRESS; ) {
    const before = progress;
    onProgress?.(before.unembedded);
    // The catalog is in force, so nothing here may look like a failed publish.
    progress = await client.embed({ namespace }).catch((error: Error) => ({ ...before, problem: error.message }));
    idle = progress.unembedded < before.unembedded ? 0 : idle + 1;
  }
  const others = warnings.filter((warning) => warning !== describeProgress(embeddings));
  return progress.unembedded > 0 ? [...others, describeProgress(progress)] : others;
}
