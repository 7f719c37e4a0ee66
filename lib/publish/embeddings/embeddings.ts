import { setTimeout as sleep } from 'node:timers/promises';
import type { Table } from '../../aws/table.ts';
import { withFullStop } from '../../base/text.ts';
import type { EmbeddingProgress } from '../../contract/api/replies/admin.ts';
import type { Embedder } from '../../discovery/meaning/embedder.ts';
import { EmbeddingError } from '../../discovery/meaning/error.ts';
import {
  type Reference,
  readVectorIndex,
  type VectorIndex,
  type VectorPageRef,
  writeVectorIndex,
} from '../../discovery/meaning/store.ts';
import { UNRELATED } from '../../discovery/meaning/texts.ts';
import { isSameVector, sumOf } from '../../discovery/meaning/vectors.ts';
import { openBlobs } from '../../registry/blobs.ts';
import { readHead } from '../../registry/head.ts';
import type { Log } from '../../telemetry/log.ts';
import { embedPatiently, GRACE_MS, isOver, type Turn } from './abilities.ts';
import { fillPage, openPagesOf, readPage, storedFrom } from './pages.ts';

/** Embeds the abilities that are in force, in turns that each fit one request or one scheduled run. */
export type Embeddings = ReturnType<typeof openEmbeddings>;

/** How long a request may go on starting work. With GRACE_MS, that leaves time to store it. */
export const TURN_MS = 15_000;

const STORE_MS = 4000;
const POLL_MS = 250;
const PAUSE_AFTER_PROBLEM_MS = 10_000;
/** A server can be given another model under the same name. */
const CHECK_MODEL_MS = 10 * 60_000;

export function openEmbeddings(table: Table, embedder: Embedder, log: Log) {
  // Its own, so that vectors do not push the catalog out of the cache.
  const blobs = openBlobs(table);
  let checkedAt = 0;

  /** Also shows that the settings work. These texts are nobody's, so the error may hold the server's own words. */
  async function embedReference(turn: Turn): Promise<Reference> {
    const vectors = await embedPatiently(turn, UNRELATED).catch((error) => {
      if (!(error instanceof EmbeddingError) || !error.details.said) throw error;
      throw new EmbeddingError(`${error.message} It said: ${withFullStop(error.details.said)}`);
    });
    return { probe: Array.from(vectors[0] ?? []), unrelated: sumOf(vectors, () => 1 / vectors.length) };
  }

  async function isOfModel({ reference }: VectorIndex, { probe }: Reference): Promise<boolean> {
    return !!reference && isSameVector(probe, (await blobs.read<Reference>('vectors', reference)).probe);
  }

  async function fill(turn: Turn, index: VectorIndex): Promise<Partial<VectorIndex>> {
    const reference = await embedReference(turn);
    const answeredAt = Date.now();
    const isSameModel = await isOfModel(index, reference);
    const stored = isSameModel ? index.pages : [];
    const head = await readHead(table);
    const open = openPagesOf(head, stored);
    const pages: VectorPageRef[] = [];
    for (const page of head.index) {
      if (isOver(turn)) {
        pages.push(...storedFrom(stored, page));
        break;
      }
      const kept = open.includes(page) ? undefined : stored.find(({ of }) => of === page.id);
      pages.push(kept ?? (await fillPage(blobs, turn, page, stored, reference.probe.length)));
    }
    checkedAt = Date.now();
    return { reference: isSameModel ? index.reference : await blobs.write('vectors', reference), pages, answeredAt };
  }

  /** False if someone else is at it. */
  async function takeTurn(index: VectorIndex, until: number): Promise<boolean> {
    if (Date.now() < (index.busyUntil ?? 0)) return false;
    const held = await writeVectorIndex(table, embedder, { ...index, busyUntil: until + GRACE_MS + STORE_MS });
    if (!held) return false;
    const turn: Turn = { embedder, until, embedded: 0 };
    const filled = await fill(turn, held).catch((error) => {
      turn.error = error;
    });
    const { error, embedded } = turn;
    if (error) log.error('embedding_failed', error);
    if (embedded > 0) log.line('abilities_embedded', { abilities: embedded, model: embedder.model });
    const problem = error && embedded === 0 ? { summary: summaryOf(error), at: Date.now() } : undefined;
    await writeVectorIndex(table, embedder, { ...held, ...filled, problem, busyUntil: undefined });
    return true;
  }

  async function progressOf(namespace?: string): Promise<EmbeddingProgress> {
    const [head, index] = await Promise.all([readHead(table), readVectorIndex(table, embedder)]);
    let unembedded = 0;
    for (const page of openPagesOf(head, index.pages)) {
      const { entries, rows } = await readPage(blobs, page, index.pages);
      const versions = new Set(rows.map(({ version }) => version));
      const lacking = entries.filter(({ version }) => !versions.has(version));
      unembedded += lacking.filter((entry) => !namespace || entry.namespace === namespace).length;
    }
    return { unembedded, problem: index.problem?.summary };
  }

  return {
    model: embedder.model,
    /** Without a namespace, of all. */
    progressOf,

    /** Takes a turn, after whoever is at it. */
    async embed(namespace: string, until: number): Promise<EmbeddingProgress> {
      while (Date.now() < until && !(await takeTurn(await readVectorIndex(table, embedder), until)))
        await sleep(POLL_MS);
      return progressOf(namespace);
    },

    /** For the schedule. Says whether it took a turn, and costs two reads when there is nothing to do. */
    async catchUp(): Promise<boolean> {
      const [head, index] = await Promise.all([readHead(table), readVectorIndex(table, embedder)]);
      const { problem, pages } = index;
      if (head.index.length === 0 || Date.now() < (problem?.at ?? 0) + PAUSE_AFTER_PROBLEM_MS) return false;
      const isDue = problem || openPagesOf(head, pages).length > 0 || Date.now() > checkedAt + CHECK_MODEL_MS;
      return !!isDue && takeTurn(index, Date.now() + TURN_MS);
    },

    /** Asks the model, and changes nothing. Says what is wrong, if anything. */
    async check(): Promise<string | undefined> {
      try {
        const reference = await embedReference({ embedder, until: Date.now(), embedded: 0 });
        const index = await readVectorIndex(table, embedder);
        if (!index.reference || (await isOfModel(index, reference))) return undefined;
        return 'The server now runs another model than the one that embedded the abilities.';
      } catch (error) {
        if (error instanceof EmbeddingError) return error.message;
        throw error;
      }
    },
  };
}

function summaryOf(error: Error): string {
  return error instanceof EmbeddingError
    ? error.message
    : `It failed with ${error.name}; see embedding_failed in the log.`;
}
