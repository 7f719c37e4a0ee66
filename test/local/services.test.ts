import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import {
  ChangeMessageVisibilityCommand,
  GetQueueUrlCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { clientConfig } from '../../lib/aws/clients.ts';
import { openSecrets } from '../../lib/aws/secrets.ts';
import { ENV, required } from '../../lib/aws/settings.ts';
import { QUEUE } from '../../lib/aws/shapes.ts';
import { openTable } from '../../lib/aws/table.ts';
import { expireItems } from '../../lib/local/expiry.ts';
import type { Services } from '../../lib/local/services.ts';
import { startServices } from '../support/services.ts';

// These also run against moto, which shows that the stand-ins behave as an independent implementation does.
let services: Services;
beforeAll(async () => {
  services = await startServices();
});
afterAll(() => services.stop());

const tableOf = (name: string) =>
  openTable(new DynamoDBClient(clientConfig(services.env, 'DYNAMODB')), required(services.env, name));

describe('tables', () => {
  test('one of many simultaneous conditional writes wins', async () => {
    const ledger = tableOf(ENV.ledgerTable);
    const writes = Array.from({ length: 40 }, (_, n) =>
      ledger.put({ pk: 'race', n }, { if: 'attribute_not_exists(pk)' }),
    );
    const won = await Promise.all(writes);
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await ledger.get({ pk: 'race' })).toMatchObject({ n: won.indexOf(true) });
  });

  test('simultaneous additions all count', async () => {
    const limits = tableOf(ENV.limitsTable);
    await Promise.all(
      Array.from({ length: 40 }, () => limits.update({ pk: 'sum' }, { add: '#n :n', values: { n: 1 } })),
    );
    expect(await limits.get({ pk: 'sum' })).toMatchObject({ n: 40 });
  });

  test('a sparse index follows its item', async () => {
    const ledger = tableOf(ENV.ledgerTable);
    const due = () => ledger.query({ index: 'due', where: '#due_shard = :shard', values: { shard: 's' } });
    await ledger.put({ pk: 'a', due_shard: 's', due_key: '1', other: 'x' });
    await ledger.put({ pk: 'a', due_shard: 's', due_key: '2', other: 'x' });
    expect(await due()).toEqual([{ pk: 'a', due_shard: 's', due_key: '2' }]);
    await ledger.put({ pk: 'a' });
    expect(await due()).toEqual([]);
  });

  test('expiry deletes what has expired and nothing else', async () => {
    const ledger = tableOf(ENV.ledgerTable);
    const now = Math.floor(Date.now() / 1000);
    await ledger.put({ pk: 'old', expires: now - 10 });
    await ledger.put({ pk: 'young', expires: now + 1000 });
    await ledger.put({ pk: 'unfinished' });
    await expireItems(services.env);
    const left = await ledger.getMany([{ pk: 'old' }, { pk: 'young' }, { pk: 'unfinished' }]);
    expect(left.map(({ pk }) => pk).sort()).toEqual(['unfinished', 'young']);
  });
});

describe('the queue', () => {
  const open = (QueueUrl = required(services.env, ENV.queueUrl)) => {
    const sqs = new SQSClient(clientConfig(services.env, 'SQS'));
    return {
      sqs,
      send: (input: object) => sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'm', ...input })),
      hide: (ReceiptHandle: string | undefined, VisibilityTimeout: number) =>
        sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout })),
      async receive(WaitTimeSeconds = 0) {
        const input = { QueueUrl, WaitTimeSeconds, MessageSystemAttributeNames: ['All' as const] };
        return (await sqs.send(new ReceiveMessageCommand(input))).Messages?.[0];
      },
    };
  };

  test('a delayed message comes later, with its group', async () => {
    const queue = open();
    const sent = Date.now();
    await queue.send({ MessageBody: 'late', MessageGroupId: 'g1', DelaySeconds: 1 });
    expect(await queue.receive(20)).toMatchObject({ Body: 'late', Attributes: { MessageGroupId: 'g1' } });
    expect(Date.now() - sent).toBeGreaterThanOrEqual(990);
  });

  test('a message that keeps coming back ends as a dead letter', async () => {
    const queue = open();
    await queue.send({ MessageBody: 'poison', MessageGroupId: 'g2' });
    for (let count = 1; count <= QUEUE.maxReceiveCount; count++) {
      const message = await queue.receive(20);
      expect(message?.Attributes?.ApproximateReceiveCount).toBe(String(count));
      await queue.hide(message?.ReceiptHandle, count === 1 ? 1 : 0);
    }
    expect(await queue.receive(1)).toBeUndefined();
    const QueueName = `${services.env[ENV.stack]}-actions-dead`;
    const dead = open((await queue.sqs.send(new GetQueueUrlCommand({ QueueName }))).QueueUrl);
    expect(await dead.receive(20)).toMatchObject({ Body: 'poison' });
  });
});

test('a secret keeps its earlier versions', async () => {
  const secrets = openSecrets(services.env);
  const name = `${services.env[ENV.secretPrefix]}default/__proto__`;
  expect(await secrets.read(name)).toBeUndefined();
  const first = await secrets.write(name, 'one');
  await secrets.write(name, '两');
  expect(await secrets.read(name)).toBe('两');
  expect(await secrets.read(name, first)).toBe('one');
  expect(await secrets.read(name, '0'.repeat(32))).toBeUndefined();
});
