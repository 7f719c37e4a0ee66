import type { Item, Table } from '../aws/table.ts';
import { digest } from '../base/digest.ts';
import { isLive } from './records.ts';

/** `giver` names the caller that gave the value as a sensitive param. A value that came from elsewhere has none. */
export type HiddenValue = [value: string, giver?: string];
/** `full` says that the task has hidden more values than are kept. */
export type HiddenValues = { values: HiddenValue[]; full: boolean };

export type TaskName = { tenant: string; task_id: string };

/** Values from replies may take only half of this, so that one long list cannot crowd out later sensitive params. */
const MOST_BYTES = 128 * 1024;

const keyOf = ({ tenant, task_id }: TaskName) => ({ pk: `hidden#${digest(JSON.stringify([tenant, task_id]))}` });

function valuesIn({ entries, full }: Item): HiddenValues {
  return { values: Array.from((entries ?? []) as Set<string>, (entry) => JSON.parse(entry)), full: full === 1 };
}

/** The values that a task's actions have hidden, in one item for each task that has any. */
export function openHiddenValues(table: Table, retentionMs: number) {
  async function load(task: TaskName): Promise<Item> {
    const item = await table.get(keyOf(task));
    return isLive(item) ? item : {};
  }

  return {
    read: async (task: TaskName): Promise<HiddenValues> => valuesIn(await load(task)),

    /** Gives a function that answers for any of these tasks. */
    async readMany(tasks: TaskName[]): Promise<(task: TaskName) => HiddenValues> {
      const keys = [...new Set(tasks.map((task) => keyOf(task).pk))].map((pk) => ({ pk }));
      const items = new Map((await table.getMany(keys)).filter(isLive).map((item) => [item.pk, item]));
      return (task) => valuesIn(items.get(keyOf(task).pk) ?? {});
    },

    async add(task: TaskName, values: Iterable<string>, giver?: string): Promise<void> {
      const item = await load(task);
      const known = item.entries as Set<string> | undefined;
      const bytesLeft = (giver ? MOST_BYTES : MOST_BYTES / 2) - ((item.bytes as number) ?? 0);
      const entries = new Set<string>();
      let [bytes, full] = [0, false];
      for (const value of values) {
        const entry = JSON.stringify(giver ? [value, giver] : [value]);
        if (known?.has(entry) || entries.has(entry)) continue;
        full = bytes + Buffer.byteLength(entry) > bytesLeft;
        if (full) break;
        bytes += Buffer.byteLength(entry);
        entries.add(entry);
      }
      const expires = Math.ceil((Date.now() + retentionMs) / 1000);
      const set = `#expires = :expires${full ? ', #full = :one' : ''}`;
      const change = { set, values: { expires, one: 1, entries, bytes, most: 2 * MOST_BYTES } };
      // Writers that race each see the same free space, and together could pass the size limit of an item.
      const fits = 'attribute_not_exists(#bytes) OR #bytes < :most';
      const adding = entries.size > 0 && { add: '#entries :entries, #bytes :bytes', if: fits };
      if (await table.update(keyOf(task), { ...change, ...adding })) return;
      await table.update(keyOf(task), { ...change, set: '#expires = :expires, #full = :one' });
    },
  };
}
