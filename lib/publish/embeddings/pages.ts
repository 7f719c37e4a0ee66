import { digest } from '../../base/digest.ts';
import type { Entry } from '../../contract/catalog/entry.ts';
import type { AnyAbility } from '../../contract/catalog/workflow.ts';
import type { VectorPage, VectorPageRef } from '../../discovery/meaning/store.ts';
import { textsOf } from '../../discovery/meaning/texts.ts';
import type { Blobs } from '../../registry/blobs.ts';
import type { Head } from '../../registry/head.ts';
import { type PageRef, pageOf } from '../../registry/pages.ts';
import { embedAbilities, isOver, type Turn } from './abilities.ts';

const DOCUMENTS_PER_READ = 250;

/** The pages of the head's index on which an ability may lack its vector. */
export function openPagesOf(head: Head, stored: VectorPageRef[]): PageRef[] {
  return head.index.filter(({ id }) => !stored.some(({ of, whole }) => of === id && whole));
}

/** The stored pages from this one on. Even an outdated one serves those of its abilities that have not changed. */
export function storedFrom(stored: VectorPageRef[], { first }: PageRef): VectorPageRef[] {
  return stored
    .slice(Math.max(pageOf(stored, first), 0))
    .map((page) => (page.first < first ? { ...page, first } : page));
}

/** The abilities of one page of the head's index, and the stored vectors among which theirs would be. */
export async function readPage(
  blobs: Blobs,
  { id }: PageRef,
  stored: VectorPageRef[],
): Promise<{ entries: Entry[]; rows: VectorPage }> {
  const entries = await blobs.read<Entry[]>('index', id);
  const ids = new Set(entries.flatMap(({ ability_id }) => stored[pageOf(stored, ability_id)]?.id ?? []));
  return { entries, rows: (await blobs.readMany<VectorPage>('vectors', [...ids])).flat() };
}

/** Stores the vectors for one page of the head's index: those that `stored` has, and as many more as the turn allows. */
export async function fillPage(
  blobs: Blobs,
  turn: Turn,
  page: PageRef,
  stored: VectorPageRef[],
  dimensions: number,
): Promise<VectorPageRef> {
  const { entries, rows } = await readPage(blobs, page, stored);
  const byVersion = new Map(rows.map((row) => [row.version, row]));
  // Most changes to an ability leave its text as it was.
  const byTexts = new Map(rows.map(({ texts, vector }) => [texts, vector]));
  const lacking = entries.map(({ version }) => version).filter((version) => !byVersion.has(version));
  while (lacking.length > 0 && !isOver(turn)) {
    const versions = lacking.splice(0, DOCUMENTS_PER_READ);
    const abilities = (await blobs.readMany<AnyAbility>('document', versions)).map((document, at) => {
      const texts = textsOf(document);
      return { version: versions[at] as string, texts, id: digest(JSON.stringify(texts)) };
    });
    const unknown = abilities.filter(({ id }) => !byTexts.has(id)).map(({ texts }) => texts);
    const embedded = await embedAbilities(turn, unknown, dimensions);
    for (const { version, texts, id } of abilities) {
      const vector = byTexts.get(id) ?? embedded.get(texts);
      if (vector) byVersion.set(version, { version, texts: id, vector });
    }
  }
  const filled: VectorPage = entries.flatMap(({ version }) => byVersion.get(version) ?? []);
  const id = await blobs.write('vectors', filled);
  return { first: page.first, id, of: page.id, whole: filled.length === entries.length };
}
