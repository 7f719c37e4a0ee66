import { expect, test } from 'vitest';
import { openTable } from '../../lib/aws/table.ts';
import { candidatesFor } from '../../lib/history/candidates.ts';
import { actionsBetween } from '../../lib/history/walk.ts';
import { randomId, timeKey } from '../../lib/ledger/ids.ts';
import { between, END_OF_TIME, firstPositions, openIndexes } from '../../lib/ledger/indexes.ts';

const positionsOf = (count: number) => Array.from({ length: count }, (_, at) => ({ id: randomId(), key: timeKey(at) }));

test('many keys are read four batches at a time, and what DynamoDB leaves is read again', async () => {
  let [open, most, sent] = [0, 0, 0];
  async function send({ input }) {
    const keys = input.RequestItems.table.Keys;
    const left = ++sent === 2 ? keys.slice(60) : [];
    most = Math.max(most, ++open);
    await new Promise(setImmediate);
    open--;
    return {
      Responses: { table: keys.slice(0, keys.length - left.length) },
      UnprocessedKeys: { table: { Keys: left } },
    };
  }
  const keys = positionsOf(1000).map(({ id }) => id);
  const items = await openTable({ send } as never, 'table').getMany(keys.map((pk) => ({ pk })));
  expect(items.map(({ pk }) => pk).sort()).toEqual(keys.sort());
  expect([most, sent]).toEqual([4, 11]);
});

test('an index that has given all it has is not asked again', async () => {
  let queries = 0;
  const query = async ({ values }) => (++queries <= 16 ? [{ pk: values.value, time_key: timeKey(queries) }] : []);
  const pages = openIndexes({ query } as never, 16).byCreation({ ...between(0, END_OF_TIME), limit: 100 });
  expect(await firstPositions(pages, 100)).toHaveLength(16);
  expect(queries).toBe(16);
});

test('a list reads first only the records that can fill it, and then every other once', async () => {
  const pages = [positionsOf(100), positionsOf(407)];
  const asked: string[][] = [];
  const ledger = {
    async *byCreation() {
      yield* pages;
    },
    getMany: async (ids: string[]) => asked.push(ids) && [],
  };
  const given = [];
  for await (const { positions } of candidatesFor(ledger as never, { limit: 10 } as never, 0, END_OF_TIME))
    given.push(...positions);
  expect(asked.map(({ length }) => length)).toEqual([10, 90, 200, 200, 7]);
  expect(given).toEqual(pages.flat());
});

test('a walk of 1,000 actions asks each shard twice, and gives each action once and in order', async () => {
  const all = positionsOf(1000).map(({ id, key }, at) => ({ pk: id, time_key: key, shard: (at % 16).toString(16) }));
  let queries = 0;
  async function query({ values: { value, from }, limit }) {
    queries++;
    return all.filter(({ shard, time_key }) => shard === value && time_key >= from).slice(0, limit);
  }
  const ledger = {
    ...openIndexes({ query } as never, 16),
    getMany: async (ids: string[]) => ids.map((id) => ({ id })),
  };
  const given = [];
  for await (const [, action] of actionsBetween(ledger as never, 0, END_OF_TIME)) given.push(action.id);
  expect(given).toEqual(all.map(({ pk }) => pk));
  expect(queries).toBe(32);
});
