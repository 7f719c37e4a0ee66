import type { Table } from '../../aws/table.ts';
import type { PageRef } from '../../registry/pages.ts';
import type { Embedder } from './embedder.ts';
import { TEXTS_VERSION } from './texts.ts';

/**
 * Vectors are kept apart from revisions, under one item for each embedder. So a catalog gets them without being
 * published again, and a change of settings starts from none.
 */

/** Blobs of the kind `vectors`. `texts` is the digest of what was embedded, and `vector` is packed. */
export type VectorPage = { version: string; texts: string; vector: string }[];
/** The vector of PROBE, and the mean of those of UNRELATED. */
export type Reference = { probe: number[]; unrelated: number[] };

/** The vectors for the page `of` of the head's index. `whole` says that none of its abilities lacks one. */
export type VectorPageRef = PageRef & { of: string; whole: boolean };

export type VectorIndex = {
  serial: number;
  reference?: string;
  pages: VectorPageRef[];
  /** Until then someone is embedding, and others would only pay for the same vectors. */
  busyUntil?: number;
  /** When the model last answered whoever was embedding. */
  answeredAt?: number;
  /** Why the last attempt got nowhere, and when. */
  problem?: { summary: string; at: number };
};

const keyOf = ({ id }: Embedder) => ({ pk: `vector-index#${TEXTS_VERSION}#${id}`, sk: 'index' });

export async function readVectorIndex(table: Table, embedder: Embedder): Promise<VectorIndex> {
  const item = await table.get(keyOf(embedder));
  return item ? JSON.parse(item.state as string) : { serial: 0, pages: [] };
}

/** Compare-and-set on the serial that `changed` was read with. Nothing if someone else wrote first. */
export async function writeVectorIndex(
  table: Table,
  embedder: Embedder,
  changed: VectorIndex,
): Promise<VectorIndex | undefined> {
  const next = { ...changed, serial: changed.serial + 1 };
  const isWritten = await table.put(
    { ...keyOf(embedder), serial: next.serial, state: JSON.stringify(next) },
    { if: 'attribute_not_exists(#pk) OR #serial = :serial', values: { serial: changed.serial } },
  );
  return isWritten ? next : undefined;
}
