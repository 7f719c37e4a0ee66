import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AttributeValue,
  BatchGetItemCommand,
  BatchWriteItemCommand,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  UpdateItemCommand,
  type WriteRequest,
} from '@aws-sdk/client-dynamodb';
import { type Numeric, readNumber } from '../base/numbers.ts';
import { allEnded } from '../base/promises.ts';

/** Every item carries this as `format`. Raising it takes a migration and a test on stored data. */
export const FORMAT = 1;

/** Items are flat. Anything nested is stored as JSON text, which DynamoDB's depth and digit limits do not touch. */
export type Value = string | Numeric | Uint8Array | Set<string>;
export type Item = Record<string, Value | undefined>;
export type Key = { pk: string; sk?: string };

/** DynamoDB expression text. `#name` stands for the attribute `name`, and `:name` for `values.name`. */
export type Clause = { if?: string; values?: Item };
export type Query = { index?: string; where: string; values: Item; limit?: number; descending?: boolean; after?: Key };

export type Table = ReturnType<typeof openTable>;

/**
 * Single-item reads and writes. Reads are consistent, except on an index. A failed condition is a result, not an
 * error, and may come from the SDK's own retry of a write that was stored but whose reply was lost.
 */
export function openTable(client: DynamoDBClient, TableName: string) {
  return {
    async get(key: Key): Promise<Item | undefined> {
      const { Item } = await client.send(new GetItemCommand({ TableName, Key: encode(key), ConsistentRead: true }));
      return Item && decode(Item);
    },

    /** The items that exist, in no order. */
    async getMany(keys: Key[]): Promise<Item[]> {
      const items: Item[] = [];
      await inBatches(keys.map(encode), 100, async (Keys) => {
        const RequestItems = { [TableName]: { Keys, ConsistentRead: true } };
        const reply = await client.send(new BatchGetItemCommand({ RequestItems }));
        items.push(...(reply.Responses?.[TableName] ?? []).map(decode));
        return reply.UnprocessedKeys?.[TableName]?.Keys;
      });
      return items;
    },

    async put(item: Item, clause: Clause = {}): Promise<boolean> {
      const Item = encode(item);
      Item.format = { N: String(FORMAT) };
      const input = { TableName, Item, ConditionExpression: clause.if, ...bind(clause.if, clause.values) };
      return (await unlessConditionFails(client.send(new PutItemCommand(input)))) !== undefined;
    },

    /** Items with different keys, in no order and under no condition. */
    async putMany(items: Item[]): Promise<void> {
      const puts = items.map((item): WriteRequest => ({ PutRequest: { Item: encode({ ...item, format: FORMAT }) } }));
      await inBatches(puts, 25, async (batch) => {
        const reply = await client.send(new BatchWriteItemCommand({ RequestItems: { [TableName]: batch } }));
        return reply.UnprocessedItems?.[TableName];
      });
    },

    /** Gives the item as it then stands, or nothing when the condition failed. */
    async update(
      key: Key,
      change: Clause & { set?: string; add?: string; remove?: string; delete?: string },
    ): Promise<Item | undefined> {
      const UpdateExpression = [
        `SET #format = :format${change.set ? `, ${change.set}` : ''}`,
        change.add ? ` ADD ${change.add}` : '',
        change.remove ? ` REMOVE ${change.remove}` : '',
        change.delete ? ` DELETE ${change.delete}` : '',
      ].join('');
      const command = new UpdateItemCommand({
        TableName,
        Key: encode(key),
        UpdateExpression,
        ConditionExpression: change.if,
        ReturnValues: 'ALL_NEW',
        ...bind(`${UpdateExpression} ${change.if ?? ''}`, { ...change.values, format: FORMAT }),
      });
      const reply = await unlessConditionFails(client.send(command));
      return reply?.Attributes && decode(reply.Attributes);
    },

    async delete(key: Key, clause: Clause = {}): Promise<boolean> {
      const input = { TableName, Key: encode(key), ConditionExpression: clause.if, ...bind(clause.if, clause.values) };
      return (await unlessConditionFails(client.send(new DeleteItemCommand(input)))) !== undefined;
    },

    /** Up to `limit` items, or all that match. */
    async query({ index, where, values, limit = Infinity, descending, after }: Query): Promise<Item[]> {
      const items: Item[] = [];
      let start = after && encode(after);
      do {
        const page = await client.send(
          new QueryCommand({
            TableName,
            IndexName: index,
            KeyConditionExpression: where,
            ConsistentRead: !index,
            ScanIndexForward: !descending,
            Limit: limit === Infinity ? undefined : limit - items.length,
            ExclusiveStartKey: start,
            ...bind(where, values),
          }),
        );
        for (const item of page.Items ?? []) items.push(decode(item));
        start = page.LastEvaluatedKey;
      } while (start && items.length < limit);
      return items;
    },
  };
}

/** Each reply may have 16 MB, and all that are under way are in memory together. */
const BATCHES_AT_ONCE = 4;

/** `send` gives those of a batch that DynamoDB has left undone, which are sent again after a pause. */
async function inBatches<Request>(
  requests: Request[],
  size: number,
  send: (batch: Request[]) => Promise<Request[] | undefined>,
): Promise<void> {
  const pending = [...requests];
  let stalls = 0;
  async function sendInTurn(): Promise<void> {
    while (pending.length > 0) {
      const left = await send(pending.splice(0, size)).catch((error) => {
        pending.length = 0;
        throw error;
      });
      if (!left?.length) continue;
      await sleep(Math.min(10 * 2 ** stalls++, 500));
      pending.unshift(...left);
    }
  }
  await allEnded(Array.from({ length: Math.min(Math.ceil(pending.length / size), BATCHES_AT_ONCE) }, sendInTurn));
}

async function unlessConditionFails<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if ((error as Error).name === 'ConditionalCheckFailedException') return undefined;
    throw error;
  }
}

type Attributes = Record<string, AttributeValue>;
type Bindings = { ExpressionAttributeNames?: Record<string, string>; ExpressionAttributeValues?: Attributes };

function bind(expression = '', values: Item = {}): Bindings {
  const bindings: Bindings = {};
  for (const token of expression.match(/[#:]\w+/g) ?? []) {
    const name = token.slice(1);
    if (token[0] === '#') {
      bindings.ExpressionAttributeNames ??= {};
      bindings.ExpressionAttributeNames[token] = name;
    } else {
      bindings.ExpressionAttributeValues ??= {};
      bindings.ExpressionAttributeValues[token] = encodeValue(values[name] as Value);
    }
  }
  return bindings;
}

function encode(item: Item): Attributes {
  const attributes: Attributes = {};
  for (const name in item) {
    const value = item[name];
    if (value !== undefined) attributes[name] = encodeValue(value);
  }
  return attributes;
}

function encodeValue(value: Value): AttributeValue {
  if (typeof value === 'string') return { S: value };
  if (value instanceof Uint8Array) return { B: value };
  return value instanceof Set ? { SS: [...value] } : { N: `${value}` };
}

function decode(attributes: Attributes): Item {
  const item: Item = {};
  for (const [name, { S, N, B, SS }] of Object.entries(attributes)) {
    item[name] = S ?? B ?? (SS ? new Set(SS) : readNumber(N as string));
  }
  if ((item.format as number) > FORMAT) {
    throw new Error(`A stored item has format ${item.format}, from a newer release than this one.`);
  }
  return item;
}
