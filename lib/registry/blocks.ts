import { cached, FRESH_MS } from '../aws/cache.ts';
import type { Key, Table } from '../aws/table.ts';
import { firstInOrder } from '../base/promises.ts';
import type { Block } from '../contract/api/replies/access.ts';

const keyOf = (tenant: string, subject: string): Key => ({ pk: `blocks#${tenant}`, sk: subject });

/** The subjects whose tokens are refused, and for whom no key may act. Neither a token nor a user can be revoked here. */
export function openBlocks(table: Table) {
  const blocked = cached(async (key) => (await table.get(JSON.parse(key))) !== undefined, {
    max: 10_000,
    ms: FRESH_MS,
  });

  return {
    /** The first of the subjects that is blocked. */
    async among(tenant: string, subjects: (string | undefined)[]): Promise<string | undefined> {
      const ifBlocked = async (subject: string | undefined): Promise<string | undefined> =>
        subject !== undefined && (await blocked.get(JSON.stringify(keyOf(tenant, subject)))) ? subject : undefined;
      return firstInOrder([...new Set(subjects)].map(ifBlocked));
    },

    async add(block: Block): Promise<void> {
      await table.put({ ...keyOf(block.tenant, block.subject), block: JSON.stringify(block) });
      blocked.forget();
    },

    /** Gives the block that was lifted. `first` runs while it still holds. */
    async lift(tenant: string, subject: string, first?: () => Promise<void>): Promise<Block | undefined> {
      const item = await table.get(keyOf(tenant, subject));
      if (!item) return undefined;
      await first?.();
      await table.delete(keyOf(tenant, subject));
      blocked.forget();
      return JSON.parse(item.block as string);
    },

    async list(tenant: string, limit: number, after?: string): Promise<Block[]> {
      const query = { where: '#pk = :pk', values: { pk: keyOf(tenant, '').pk }, limit };
      const items = await table.query({ ...query, after: after ? keyOf(tenant, after) : undefined });
      return items.map((item) => JSON.parse(item.block as string));
    },

    forget: (): void => blocked.forget(),
  };
}
