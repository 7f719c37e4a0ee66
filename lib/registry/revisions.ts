import type { Key, Table } from '../aws/table.ts';
import type { Outline } from '../catalog/outline.ts';
import type { RevisionView } from '../contract/api/replies/admin.ts';
import type { Blobs } from './blobs.ts';
import { type Head, namespaceStateOf } from './head.ts';
import { type PageRef, readPages } from './pages.ts';

export type SearchPageRef = PageRef & {
  /** The digest of its abilities' versions. */
  members: string;
  languages: [code: string, abilities: number][];
};

export type SearchIndex = { version: number; languages: string[]; pages: SearchPageRef[] };

export type Revision = RevisionView & {
  /** The outlines of all its documents, sorted by key. */
  pages: PageRef[];
  search?: SearchIndex;
  /** Where a rollback from here leads. */
  before: number;
  /** Lets a publish whose write got no reply recognise its own revision. */
  token: string;
  /** For each system whose proposals were accepted, the blob that lists those documents as they were imported. */
  imports?: [system: string, id: string][];
};

/** Revision 0: a namespace before its first publish. */
const EMPTY: Revision = {
  revision: 0,
  by: '',
  at: '',
  abilities: 0,
  systems: 0,
  added: 0,
  changed: 0,
  removed: 0,
  pages: [],
  before: 0,
  token: '',
};

const PER_PAGE = 100;

const keyOf = (namespace: string, revision: number): Key => ({ pk: `revisions#${namespace}`, sk: String(revision) });

/**
 * The head names each namespace's current revision. A revision is filed under its number just before the head leaves
 * it, so a publish that loses its race leaves nothing in the history.
 */
export function openRevisions(table: Table, blobs: Blobs) {
  async function current(head: Head, namespace: string): Promise<Revision> {
    const namespaceState = namespaceStateOf(head, namespace);
    return namespaceState ? blobs.read<Revision>('revision', namespaceState.id) : EMPTY;
  }

  return {
    current,

    /** Without a number, the current one. */
    async get(head: Head, namespace: string, number?: number): Promise<Revision | undefined> {
      if (number === 0) return EMPTY;
      if (number === undefined || number === namespaceStateOf(head, namespace)?.revision)
        return current(head, namespace);
      const item = await table.get(keyOf(namespace, number));
      return item && blobs.read<Revision>('revision', item.id as string);
    },

    /** Newest first, up to 100 with numbers under `before`. */
    async list(head: Head, namespace: string, before = Infinity): Promise<RevisionView[]> {
      const namespaceState = namespaceStateOf(head, namespace);
      if (!namespaceState) return [];
      const newest = Math.min(namespaceState.revision, before - 1);
      const numbers = Array.from({ length: Math.min(newest, PER_PAGE) }, (_, at) => newest - at);
      const filed = await table.getMany(numbers.map((number) => keyOf(namespace, number)));
      const ids = new Set(filed.map((item) => item.id as string));
      if (newest === namespaceState.revision) ids.add(namespaceState.id);
      const revisions = await blobs.readMany<Revision>('revision', [...ids]);
      return revisions.map(viewOf).sort((a, b) => b.revision - a.revision);
    },

    async fileCurrent(head: Head, namespace: string): Promise<void> {
      const namespaceState = namespaceStateOf(head, namespace);
      if (namespaceState) await table.put({ ...keyOf(namespace, namespaceState.revision), id: namespaceState.id });
    },

    outlines(revision: Pick<Revision, 'pages'>): Promise<Outline[]> {
      return readPages<Outline>(blobs, 'outlines', revision.pages);
    },
  };
}

export function viewOf({
  pages: _pages,
  search: _search,
  before: _before,
  token: _token,
  imports: _imports,
  ...view
}: Revision): RevisionView {
  return view;
}
