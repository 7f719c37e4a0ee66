import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import type { Embedder } from '../../discovery/meaning/embedder.ts';
import { EmbeddingError } from '../../discovery/meaning/error.ts';
import { combine } from '../../discovery/meaning/texts.ts';
import { packVector, type Vector } from '../../discovery/meaning/vectors.ts';

/** One turn at embedding. It starts no request after `until`, and `error` is the last that it met. */
export type Turn = { embedder: Embedder; until: number; embedded: number; error?: Error };

/** How long after `until` a request may still take. */
export const GRACE_MS = 6000;

const TRIES = 5;
const FIRST_WAIT_MS = 200;
// The first requests are small, so that even a slow server finishes some within a turn.
const TEXTS = { first: 4, most: 32 };

/** Waits out a rate limit or a hiccup, as far as the turn's time allows. */
export async function embedPatiently({ embedder, until }: Turn, texts: string[]): Promise<Vector[]> {
  for (let tried = 1; ; tried++) {
    try {
      return await embedder.embed(texts, until + GRACE_MS);
    } catch (error) {
      if (!(error instanceof EmbeddingError) || error.details.kind !== 'passing') throw error;
      const wait = error.details.retryAfterMs ?? FIRST_WAIT_MS * 2 ** (tried - 1);
      if (tried === TRIES || Date.now() + wait >= until) throw error;
      await sleep(wait);
    }
  }
}

export const isOver = ({ until, error }: Turn): boolean => Date.now() >= until || (!!error && !isOfInput(error));

const isOfInput = (error: unknown): boolean => error instanceof EmbeddingError && error.details.kind === 'input';

/** Gives the packed vector for each ability's texts that the turn gets to. */
export async function embedAbilities(
  turn: Turn,
  abilities: string[][],
  dimensions: number,
): Promise<Map<string[], string>> {
  const packed = new Map<string[], string>();

  async function embedGroup(group: string[][]): Promise<void> {
    if (isOver(turn)) return;
    try {
      const vectors = await embedPatiently(turn, group.flat());
      if (vectors.some(({ length }) => length !== dimensions)) {
        throw new EmbeddingError(`The model's embeddings no longer have ${dimensions} dimensions.`);
      }
      for (const texts of group) packed.set(texts, packVector(combine(vectors.splice(0, texts.length))));
      turn.embedded += group.length;
    } catch (error) {
      // An ability whose text the server refuses must not hold back the others.
      if (isOfInput(error) && group.length > 1) for (const texts of group) await embedGroup([texts]);
      else turn.error = error as Error;
    }
  }

  // Read as requests end, so the size follows what has been done by then.
  function* groups(): Iterable<string[][]> {
    const group: string[][] = [];
    for (const texts of abilities) {
      const size = Math.min(TEXTS.first + turn.embedded, TEXTS.most);
      if (group.length > 0 && group.flat().length + texts.length > size) yield group.splice(0);
      group.push(texts);
    }
    if (group.length > 0) yield group;
  }

  await pMap(groups(), embedGroup, { concurrency: 4 });
  return packed;
}
