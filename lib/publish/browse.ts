import { bytesOf, type Json } from '../base/json.ts';
import type { Outline } from '../catalog/outline.ts';
import { Refusal } from '../contract/api/refusal.ts';
import type { DocumentPage, OutlinePage } from '../contract/api/replies/admin.ts';
import { readHead } from '../registry/head.ts';
import { pageOf } from '../registry/pages.ts';
import type { Registry } from '../registry/registry.ts';
import { roomFor } from './entries.ts';
import { refuseRevision } from './refusals.ts';

// An answer is escaped once more inside Lambda's 6 MB.
const ANSWER_BYTES = 2_000_000;
const DOCUMENTS_PER_READ = 25;

export async function readOutlinePage(
  { table, revisions }: Registry,
  namespace: string,
  { revision, page }: { revision?: number; page: number },
  seesAll = false,
): Promise<OutlinePage | Refusal> {
  const head = await readHead(table);
  const found = await revisions.get(head, namespace, revision);
  if (!found) return refuseRevision(namespace, revision);
  const pages = Math.max(found.pages.length, 1);
  if (page >= pages) return new Refusal('not_found', `There is no page ${page}.`, `Ask for 0 to ${pages - 1}.`);
  const outlines = await revisions.outlines({ pages: found.pages.slice(page, page + 1) });
  const namespaces = seesAll
    ? head.namespaces.flatMap((each) => (each.abilities > 0 || each.mirror ? each.namespace : []))
    : undefined;
  return { namespace, revision: found.revision, pages, room: roomFor(head, namespace), namespaces, outlines };
}

/** Documents are found by key, never by version, so a namespace can read only its own. */
export async function readDocuments(
  { table, blobs, revisions }: Registry,
  namespace: string,
  { revision, keys }: { revision?: number; keys: string[] },
): Promise<DocumentPage | Refusal> {
  const found = await revisions.get(await readHead(table), namespace, revision);
  if (!found) return refuseRevision(namespace, revision);
  const wanted = new Set(keys.map((key) => pageOf(found.pages, key)));
  const outlines = await revisions.outlines({ pages: found.pages.filter((_, at) => wanted.has(at)) });
  const versions = new Map(outlines.map(({ key, version }: Outline) => [key, version]));

  const documents: Json[] = [];
  for (let bytes = 0; documents.length < keys.length; ) {
    const next = keys.slice(documents.length, documents.length + DOCUMENTS_PER_READ);
    const ids = next.flatMap((key) => versions.get(key) ?? []);
    const stored = await blobs.readMany<Json>('document', ids);
    for (const key of next) {
      const document = versions.has(key) ? (stored.shift() as Json) : null;
      bytes += bytesOf(document);
      if (bytes > ANSWER_BYTES && documents.length > 0) return { documents };
      documents.push(document);
    }
  }
  return { documents };
}

/** The systems in force. They sort after the abilities, so only the last pages are read. */
export async function readSystems({ table, revisions }: Registry, namespace: string): Promise<Outline[]> {
  const { pages } = await revisions.current(await readHead(table), namespace);
  const outlines = await revisions.outlines({ pages: pages.slice(Math.max(pageOf(pages, 'system:'), 0)) });
  return outlines.filter(({ kind }) => kind === 'system');
}
