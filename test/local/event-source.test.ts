import { GetQueueAttributesCommand, SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { SQSRecord } from 'aws-lambda';
import { expect, onTestFinished, test } from 'vitest';
import { clientConfig } from '../../lib/aws/clients.ts';
import { openQueue } from '../../lib/aws/queue.ts';
import { ENV } from '../../lib/aws/settings.ts';
import { startEventSource } from '../../lib/local/event-source.ts';
import { CONCURRENCY, fairQueue } from '../../lib/local/fair-queue.ts';
import { openLog } from '../../lib/telemetry/log.ts';
import { startServices } from '../support/services.ts';

/** `work` says whether a record is done with. */
async function start(work: (record: SQSRecord) => Promise<boolean>) {
  const { env, stop } = await startServices();
  const logs: string[] = [];
  const worker = async ({ Records }: { Records: SQSRecord[] }) => {
    const done = await Promise.all(Records.map(work));
    return { batchItemFailures: Records.filter((_, at) => !done[at]).map((r) => ({ itemIdentifier: r.messageId })) };
  };
  const stopSource = startEventSource(
    env,
    worker,
    openLog('test', (line) => logs.push(line)),
  );
  onTestFinished(() => {
    stopSource();
    return stop();
  });
  const sqs = new SQSClient(clientConfig(env, 'SQS'));
  const QueueUrl = env[ENV.queueUrl];
  return {
    logs,
    queue: openQueue(env),
    async send(MessageGroupId: string, bodies: string[]) {
      for (let at = 0; at < bodies.length; at += 10) {
        const Entries = bodies
          .slice(at, at + 10)
          .map((MessageBody, n) => ({ Id: `m${n}`, MessageBody, MessageGroupId }));
        await sqs.send(new SendMessageBatchCommand({ QueueUrl, Entries }));
      }
    },
    async left() {
      const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
      return Number(Attributes.ApproximateNumberOfMessages) + Number(Attributes.ApproximateNumberOfMessagesNotVisible);
    },
  };
}

test('only the failed messages of a batch come back', async () => {
  const seen: string[] = [];
  const source = await start(async ({ body, attributes, receiptHandle }) => {
    seen.push(`${body} ${attributes.ApproximateReceiveCount}`);
    if (body !== 'later' || attributes.ApproximateReceiveCount === '2') return true;
    await source.queue.postpone(receiptHandle, 1000);
    return false;
  });
  await source.send('g', ['a', 'later', 'b']);
  await expect.poll(source.left).toBe(0);
  expect(seen.sort()).toEqual(['a 1', 'b 1', 'later 1', 'later 2']);
});

test('a batch whose function throws stays in the queue, and the next one is served', async () => {
  const source = await start(async ({ body }) => body === 'good' || Promise.reject(new Error('crashed')));
  await source.send('g', ['bad']);
  await expect.poll(() => source.logs.join()).toContain('crashed');
  await source.send('g', ['good']);
  await expect.poll(source.left).toBe(1);
});

test('a backlog of 1,000 stuck calls in one group does not hold up another', async () => {
  let release = (_: boolean) => {};
  const stuck = new Promise<boolean>((resolve) => (release = resolve));
  const seen: string[] = [];
  const source = await start(async ({ body }) => {
    seen.push(body);
    return body === 'quick' || stuck;
  });
  const backlog = Array.from({ length: 1000 }, (_, n) => `slow-${n}`);
  await source.send('slow', backlog);
  await source.send('other', ['quick']);
  await expect.poll(() => seen).toContain('quick');
  expect(seen.length - 1).toBeLessThanOrEqual(CONCURRENCY.group);
  expect(seen.length - 1).toBeGreaterThan(CONCURRENCY.group - 10);

  release(true);
  await expect.poll(source.left).toBe(0);
  expect(seen.sort()).toEqual([...backlog, 'quick'].sort());
});

test('when every place is taken, groups take turns', async () => {
  const started: string[] = [];
  const finish: (() => void)[] = [];
  const queue = fairQueue((batch: string[]) => {
    started.push(...batch);
    return new Promise((resolve) => finish.push(resolve));
  });
  const busy = Array.from({ length: 20 }, (_, n) => `busy-${n}`);
  queue.add(busy.flatMap((name) => Array(500).fill([name, name])));
  expect(started).toHaveLength(CONCURRENCY.total);
  queue.add([['quiet', 'quiet']]);
  for (let turn = 0; turn <= busy.length; turn++) await finish[turn]();
  expect(started).toContain('quiet');
});
