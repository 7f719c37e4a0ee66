import pMap from 'p-map';
import { cached, FRESH_MS } from '../../aws/cache.ts';
import type { Table } from '../../aws/table.ts';
import { openBlobs } from '../../registry/blobs.ts';
import { pageOf } from '../../registry/pages.ts';
import type { Log } from '../../telemetry/log.ts';
import type { IndexView } from '../index/view.ts';
import { sentencesOf } from '../text/query.ts';
import type { Embedder } from './embedder.ts';
import { EmbeddingError } from './error.ts';
import type { Likeness } from './fusion.ts';
import { type Reference, readVectorIndex, type VectorIndex, type VectorPage } from './store.ts';
import { PROBE } from './texts.ts';
import { cosineOf, dot, isSameVector, type PackedVector, unpackVector, type Vector } from './vectors.ts';

/** `warning` is for the caller, who is told nothing of the server. */
export type Comparison = { likeness?: Likeness; warning?: string };
export type Comparer = { compare(query: string, view: Promise<IndexView>): Promise<Comparison>; forget(): void };

type Stored = { reference: Reference; vectors: (PackedVector | undefined)[] };

const QUERY_MS = 3000;
const PAUSE_AFTER_FAILURE_MS = 10_000;
const SENTENCES = { most: 8, characters: 12 };

const byWords = (since: string): Comparison => ({ warning: `This search went by words alone, since ${since}.` });

/** Compares a query's meaning with that of each ability in a view. */
export function openComparer(table: Table, embedder: Embedder, log: Log): Comparer {
  const indexes = cached(() => readVectorIndex(table, embedder), { ms: FRESH_MS });
  const storedFor = openStored(table);
  const queries = cached((query) => embedder.embed([PROBE, query, ...partsOf(query)], Date.now() + QUERY_MS), {
    max: 200,
    ms: 60_000,
  });
  let failedAt = 0;

  /** After a failure only one search in many waits in vain, unless a publish has since shown that the model is back. */
  async function isPaused(): Promise<boolean> {
    return Date.now() < failedAt + PAUSE_AFTER_FAILURE_MS && failedAt >= ((await indexes.get('')).answeredAt ?? 0);
  }

  async function embed(query: string): Promise<Vector[] | undefined> {
    if (await isPaused()) return undefined;
    return queries.get(query).catch((error) => {
      // One caller's odd query must not cost the others their embeddings.
      const isOwnFault = error instanceof EmbeddingError && error.details.kind === 'input';
      if (!isOwnFault) failedAt = Date.now();
      log.error('embedding_failed', error);
      return undefined;
    });
  }

  async function compare(query: string, view: Promise<IndexView>): Promise<Comparison> {
    const [embedded, stored, { cards }] = await Promise.all([
      embed(query),
      Promise.all([indexes.get(''), view]).then((both) => storedFor(...both)),
      view,
    ]);
    if (cards.length === 0) return {};
    if (!embedded) return byWords('the embedding model gave no answer');
    if (!stored?.vectors.some(Boolean)) return byWords('the abilities are not embedded yet');
    const { reference, vectors } = stored;
    const [probe, whole, ...sentences] = embedded as [Vector, Vector, ...Vector[]];
    if (!isSameVector(probe, reference.probe)) {
      queries.forget(query);
      return byWords('the abilities were embedded by another model');
    }
    const cosines = new Float64Array(vectors.length);
    for (const [at, vector] of vectors.entries()) cosines[at] = vector ? cosineOf(whole, vector) : Number.NaN;
    const bySentence = (at: number): number =>
      Math.max(...sentences.map((sentence) => cosineOf(sentence, vectors[at] as PackedVector)));
    return {
      likeness: { query, cosines, bySentence, unrelated: dot(whole, reference.unrelated) },
      warning: vectors.every(Boolean)
        ? undefined
        : 'Some abilities are not embedded yet, and are found by words alone.',
    };
  }
  return { compare, forget: () => indexes.forget() };
}

/** The sentences of a query that has several. */
function partsOf(query: string): string[] {
  const sentences = sentencesOf(query).filter((sentence) => sentence.trim().length >= SENTENCES.characters);
  return sentences.length > 1 ? sentences.slice(0, SENTENCES.most) : [];
}

/** The vectors of a view, by position. Only the pages that it has abilities on are read. */
function openStored(table: Table): (index: VectorIndex, view: IndexView) => Promise<Stored | undefined> {
  // Not through the catalog's blobs, from whose cache these would push the documents that calls need.
  const read = <T>(id: string): Promise<T> => openBlobs(table).read<T>('vectors', id);
  const references = cached(read<Reference>, { max: 1 });
  const pages = cached(async (id) => {
    const page = await read<VectorPage>(id);
    return new Map(page.map(({ version, vector }) => [version, unpackVector(vector)]));
  });
  const views = new WeakMap<IndexView, Stored & { serial: number }>();
  let current: string[] = [];

  return async (index, view) => {
    if (!index.reference) return undefined;
    const known = views.get(view);
    if (known?.serial === index.serial) return known;
    const ids = index.pages.map(({ id }) => id);
    for (const id of current) if (!ids.includes(id)) pages.forget(id);
    current = ids;
    const homes = view.entries.map(({ ability_id }) => ids[pageOf(index.pages, ability_id)]);
    const wanted = [...new Set(homes)].filter((id) => id !== undefined);
    const loaded = new Map(await pMap(wanted, async (id) => [id, await pages.get(id)] as const, { concurrency: 4 }));
    const vectors = view.entries.map(({ version }, at) => loaded.get(homes[at] as string)?.get(version));
    const stored = { serial: index.serial, reference: await references.get(index.reference), vectors };
    views.set(view, stored);
    return stored;
  };
}
