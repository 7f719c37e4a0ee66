import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { pack, unpack } from '../aws/packing.ts';
import type { Item, Key, Table } from '../aws/table.ts';
import { digest } from '../base/digest.ts';
import { parseJson, stringifyJson } from '../base/json.ts';

/** Each kind has its own keys, so an id that a client sends can never name something of another kind. */
export type BlobKind =
  | 'document'
  | 'index'
  | 'tools'
  | 'outlines'
  | 'revision'
  | 'search'
  | 'vectors'
  | 'mirror'
  | 'groups'
  | 'policies'
  | 'account-systems'
  | 'account-users'
  | `profiles:${number}`
  | 'imported'
  | `batch:${string}`
  | `progress:${string}`;

export type Blobs = ReturnType<typeof openBlobs>;

export class MissingBlobError extends Error {}

const CACHED_CHARACTERS = 16_000_000;

/** JSON values of any size, named by their content and never changed. What is read or written is shared: do not mutate it. */
export function openBlobs(table: Table) {
  const known = new LRUCache<string, object>({ maxSize: CACHED_CHARACTERS });

  async function open({ pk, data, pieces, writer }: Item): Promise<object> {
    const keys = Array.from({ length: (pieces as number) - 1 }, (_, at) => pieceKey(pk, writer, at + 1));
    const rest = (await table.getMany(keys)).sort((a, b) => (a.at as number) - (b.at as number));
    const text = await unpack([data, ...rest.map((piece) => piece.data)] as Uint8Array[]);
    const value = parseJson(text) as object;
    known.set(pk as string, value, { size: text.length });
    return value;
  }

  async function readMany<T>(kind: BlobKind, ids: string[]): Promise<T[]> {
    const found = new Map(ids.map((id) => [`${kind}#${id}`, known.get(`${kind}#${id}`)]));
    const wanted = [...found].filter(([, value]) => !value).map(([pk]) => ({ pk, sk: 'blob' }));
    const items = await table.getMany(wanted);
    await Promise.all(items.map(async (item) => found.set(item.pk as string, await open(item))));
    return ids.map((id) => {
      const value = found.get(`${kind}#${id}`);
      if (!value) throw new MissingBlobError(`The registry has no ${kind} ${id}.`);
      return value as T;
    });
  }

  /** Gives the item with the first piece. It goes last and names its writer, so no reader sees half a blob or a mix. */
  async function putRest(pk: string, text: string): Promise<Item> {
    const [data, ...rest] = await pack(text);
    const writer = rest.length > 0 ? randomUUID() : undefined;
    await Promise.all(rest.map((data, at) => table.put({ ...pieceKey(pk, writer, at + 1), at, data })));
    return { pk, sk: 'blob', data, pieces: rest.length + 1, writer };
  }

  return {
    readMany,

    async read<T>(kind: BlobKind, id: string): Promise<T> {
      return (await readMany<T>(kind, [id]))[0] as T;
    },

    /** Gives the id, which is the digest of the value's text unless one is given. */
    async write(kind: BlobKind, value: object, given?: string): Promise<string> {
      const text = stringifyJson(value);
      const id = given ?? digest(text);
      const pk = `${kind}#${id}`;
      if (known.has(pk)) return id;
      const isNew = await table.put(await putRest(pk, text), { if: 'attribute_not_exists(#pk)' });
      // A commit reads what its uploads have just written.
      if (isNew) known.set(pk, value, { size: text.length });
      return id;
    },

    /** Values by id, in few requests. A batch takes no condition, so those that are stored already are left out. */
    async writeMany(kind: BlobKind, values: [id: string, value: object][]): Promise<void> {
      const wanted = new Map(values.map(([id, value]) => [`${kind}#${id}`, value]));
      const stored = await table.getMany([...wanted.keys()].map((pk) => ({ pk, sk: 'blob' })));
      for (const { pk } of stored) wanted.delete(pk as string);
      const fresh = [...wanted].map(([pk, value]) => ({ pk, value, text: stringifyJson(value) }));
      await table.putMany(await Promise.all(fresh.map(({ pk, text }) => putRest(pk, text))));
      for (const { pk, value, text } of fresh) known.set(pk, value, { size: text.length });
    },
  };
}

function pieceKey(pk: unknown, writer: unknown, at: number): Key {
  return { pk: pk as string, sk: `${writer}#${at}` };
}
