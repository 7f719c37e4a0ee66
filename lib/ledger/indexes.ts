import pMap from 'p-map';
import type { Table } from '../aws/table.ts';
import { ARCHIVE_SHARD } from './archive.ts';
import { evidenceShardsOf, taskKeyOf } from './findable.ts';
import { shardsOf, timeKey } from './ids.ts';

/** An action's position in an index. `key` also serves as a cursor. */
export type IndexPosition = { id: string; key: string };

/** Each page asks every shard, so a walk that gets past its first may go on in larger ones, of `laterLimit`. */
export type Range = { from: string; to: string; limit: number; laterLimit?: number };

/** `isAll`: the range has no more than these. */
type Reader = (range: Range, descending: boolean) => Promise<{ positions: IndexPosition[]; isAll: boolean }>;

export const END_OF_TIME = 9e13;

/** More handshakes at once would take a small function longer than a request may. */
const CONNECTIONS = 16;

/** Keys from one time to another, both included. */
export function between(from: number, to: number): Omit<Range, 'limit'> {
  return { from: timeKey(from), to: `${timeKey(to)}~` };
}

/** The indexes that are read by time. All lag a moment behind the records, which hold the truth. */
export function openIndexes(table: Table, shardCount: number) {
  /** Merges partitions of an index. `name` and `sort` are its key attributes. */
  const merged =
    (index: string, name: string, sort: string, partitions: string[]): Reader =>
    async ({ from, to, limit }, descending) => {
      if (from > to) return { positions: [], isAll: true };
      const where = `#${name} = :value AND #${sort} BETWEEN :from AND :to`;
      const perShard = Math.min(limit, Math.ceil((2 * limit) / partitions.length) + 2);
      const read = async (value: string): Promise<IndexPosition[]> => {
        const items = await table.query({ index, where, values: { value, from, to }, limit: perShard, descending });
        return items.map((item) => ({ id: item.pk as string, key: item[sort] as string }));
      };
      const shards = await pMap(partitions, read, { concurrency: CONNECTIONS });
      const positions = shards.flat().sort((a, b) => (a.key < b.key === descending ? 1 : -1));
      // A shard that filled its page may have more, so the merged order is complete only up to that shard's last
      // position.
      const edges = new Set(shards.map((shard) => shard[perShard - 1]));
      const edge = positions.findIndex((position) => edges.has(position));
      const isAll = edge < 0 && positions.length <= limit;
      return { positions: positions.slice(0, Math.min(limit, edge < 0 ? limit : edge + 1)), isAll };
    };

  const inDue = (partitions: string[]): Reader => merged('due', 'due_shard', 'due_key', partitions);
  const due = inDue(shardsOf(shardCount));
  const time = merged('time', 'time_shard', 'time_key', shardsOf(shardCount));

  /** Pages through a range. `after` is the key of the last position already seen. */
  async function* walk(
    reader: Reader,
    descending: boolean,
    range: Range,
    after?: string,
  ): AsyncGenerator<IndexPosition[]> {
    for (let [last, limit] = [after, range.limit]; ; limit = range.laterLimit ?? limit) {
      const rest = last ? { ...range, [descending ? 'to' : 'from']: last } : range;
      const { positions, isAll } = await reader({ ...rest, limit: limit + 1 }, descending);
      const page = positions.filter(({ key }) => key !== last);
      if (page.length > 0) yield page;
      if (isAll || page.length === 0) return;
      last = page.at(-1)?.key;
    }
  }

  return {
    /** Whatever is unfinished or owes a chore, soonest due first. */
    byDueTime: (range: Range, after?: string) => eachOnce(walk(due, false, range, after)),
    /** Every action, newest first. */
    byCreation: (range: Range, after?: string) => walk(time, true, range, after),
    /** The same, oldest first. */
    byAge: (range: Range, after?: string) => walk(time, false, range, after),
    /** The items that stand for actions which the archive has put off. */
    byArchiveTime: (range: Range) => walk(inDue([ARCHIVE_SHARD]), false, range),
    /** A task's actions and rounds. */
    byTask: (taskId: string, order: 'oldest' | 'newest', range: Range, after?: string) =>
      walk(merged('task', 'task', 'time_key', [taskKeyOf(taskId)]), order === 'newest', range, after),
    /** The settled writes that are indexed by this id, newest first. */
    byEvidence: (id: string, range: Range, after?: string) => walk(inDue(evidenceShardsOf(id)), true, range, after),
  };
}

/** A write moves an action's due time, so a walk can come upon it again. */
async function* eachOnce(pages: AsyncIterable<IndexPosition[]>): AsyncGenerator<IndexPosition[]> {
  const seen = new Set<string>();
  for await (const page of pages) {
    const fresh = page.filter(({ id }) => !seen.has(id) && seen.add(id));
    if (fresh.length > 0) yield fresh;
  }
}

export async function firstPositions(pages: AsyncIterable<IndexPosition[]>, count: number): Promise<IndexPosition[]> {
  const positions: IndexPosition[] = [];
  for await (const page of pages) if (positions.push(...page) >= count) break;
  return positions.slice(0, count);
}
