import pMap from 'p-map';
import type { Outline } from '../catalog/outline.ts';
import type { Client } from '../client/client.ts';

/** How many requests about one catalog go at once. */
export const CONCURRENCY = 3;

/** What a namespace has in force. */
export type Base = { namespace: string; revision: number; room: number; namespaces?: string[]; outlines: Outline[] };

export async function readBase(client: Client, wanted?: string): Promise<Base> {
  const { namespace, revision, room, namespaces, pages, outlines } = await client.getOutlines({ namespace: wanted });
  const rest = await pMap(
    Array.from({ length: Math.max(pages - 1, 0) }),
    async (_, at) => (await client.getOutlines({ namespace, revision, page: at + 1 })).outlines,
    { concurrency: CONCURRENCY },
  );
  return { namespace, revision, room, namespaces, outlines: [outlines, ...rest].flat() as Outline[] };
}
