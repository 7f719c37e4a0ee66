import { setTimeout as sleep } from 'node:timers/promises';
import { DeleteMessageBatchCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { SQSBatchResponse } from 'aws-lambda';
import { clientConfig } from '../../../lib/aws/clients.ts';
import { ENV } from '../../../lib/aws/settings.ts';
import { FUNCTIONS, QUEUE } from '../../../lib/aws/shapes.ts';
import { ABILITIES } from '../catalog.ts';
import { startDev } from '../dev.ts';
import { QUEUED_WRITE, through } from '../gateway.ts';
import { type Amount, CONNECTIONS, type Contender, drive, medianOf } from '../load.ts';
import type { Section } from '../main.ts';
import { helper } from '../processes.ts';
import { atMost, figure, NO_TARGET, percentile, show, whole } from '../report.ts';
import { startStack } from '../stack.ts';
import type { System } from '../system.ts';

/** Batches that the backlog's worker has in hand at once. */
const POLLERS = 4;

async function expectEffects(system: System, total: number): Promise<void> {
  const deadline = Date.now() + 60_000;
  while ((await system.calls()) < total && Date.now() < deadline) await sleep(5);
  const reached = await system.calls();
  if (reached !== total) throw new Error(`The system should have got ${total} calls by now, and has got ${reached}.`);
}

/** Asynchronous writes through `dev`. The clock starts as a call is sent, since its effect may beat its 202. */
export const delivery: Section = async ({ system, quick, profile }) => {
  const dev = await startDev(system, ABILITIES, profile);
  const params = (): string => `,"sent_at":${Number(process.hrtime.bigint()) / 1e6}`;
  const flat = through(dev, { ...QUEUED_WRITE, params });
  const paced: Contender = async () => {
    const { call, close } = await flat();
    return { call: (id) => call(id).then(() => sleep(20)), close };
  };

  async function run(name: string, contender: Contender, amount: Amount): Promise<string[]> {
    const before = await system.calls();
    const start = performance.now();
    const { calls, perSecond } = await drive(contender, amount);
    await expectEffects(system, before + calls);
    const done = (calls * 1000) / (performance.now() - start);
    const delays = await system.delays();
    const [p50, p99] = [50, 99].map((rank) => figure(percentile(delays, rank)));
    return [name, whole(calls), whole(perSecond), whole(done), p50, p99, ...NO_TARGET];
  }

  const ms = quick ? 1000 : 5000;
  await run('warm-up', flat, { ms });
  show(
    'Asynchronous writes under dev: from sending the call to its effect.',
    ['', 'actions', 'accepted/s', 'effects/s', 'p50 ms', 'p99 ms'],
    [
      await run('one every 20 ms', paced, { ms, connections: 1 }),
      await run(`${CONNECTIONS} connections`, flat, { ms }),
    ],
  );
  await dev.profile('asynchronous write', () => run('profile', flat, { ms }));
};

type Drained = { ms: number; cpuMs: number; peakMb: number; heapMb: number };

/** A stack whose worker is a process of its own. Gives the function that queues a backlog and then drains it. */
async function startWorker(system: System): Promise<(size: number) => Promise<Drained>> {
  const { env, gateway } = await startStack(system);
  const worker = helper('worker.mjs', ['--expose-gc'], {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('AWS_'))),
    ...env,
  });
  const sqs = new SQSClient(clientConfig(env, 'SQS'));
  const QueueUrl = env[ENV.queueUrl];

  // As Lambda's poller does, and unlike the one in `dev`, it leaves the backlog in the queue.
  async function poll(): Promise<void> {
    const wanted = { QueueUrl, MaxNumberOfMessages: QUEUE.batchSize, MessageSystemAttributeNames: ['All' as const] };
    for (;;) {
      const { Messages = [] } = await sqs.send(new ReceiveMessageCommand(wanted));
      if (Messages.length === 0) return;
      const Records = Messages.map(({ MessageId, ReceiptHandle, Body, Attributes }) => ({
        messageId: MessageId,
        receiptHandle: ReceiptHandle,
        body: Body,
        attributes: Attributes,
      }));
      const input = { event: { Records }, timeoutMs: FUNCTIONS.worker.timeoutSeconds * 1000 };
      const { batchItemFailures } = await worker.ask<SQSBatchResponse>('invoke', input);
      if (batchItemFailures.length > 0) throw new Error('The worker did not finish an action at its first attempt.');
      const Entries = Messages.map(({ ReceiptHandle }, at) => ({ Id: String(at), ReceiptHandle }));
      await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
    }
  }

  return async (size) => {
    const before = await system.calls();
    await drive(through(gateway, QUEUED_WRITE), { calls: size });
    await worker.ask('usage');
    const start = performance.now();
    await Promise.all(Array.from({ length: POLLERS }, poll));
    const ms = (performance.now() - start) / size;
    const usage = await worker.ask<Omit<Drained, 'ms'>>('usage');
    await expectEffects(system, before + size);
    return { ...usage, ms, cpuMs: usage.cpuMs / size };
  };
}

/** Whether an action costs more when ten times as many wait. */
export const backlog: Section = async ({ system, quick }) => {
  const [few, many] = quick ? [100, 1000] : [1000, 10_000];
  const [small, large] = [await startWorker(system), await startWorker(system)];
  for (const drain of [small, large, small, large]) await drain(few);
  // The small backlog is drained on both sides of the large one, in case the machine's speed drifts.
  const smalls = [await small(few)];
  const larges = [await large(many)];
  smalls.push(await small(few), await small(few));

  const row = (name: string, key: keyof Drained): string[] => {
    const [a, b] = [smalls, larges].map((rounds) => medianOf(rounds, key));
    return [name, figure(a), figure(b), figure(b / a), ...atMost(b / a, 1.2)];
  };
  show(
    `Draining a backlog: the worker's bundle in a process of its own, with ${POLLERS} batches in hand.`,
    ['', `${whole(few)} queued`, `${whole(many)} queued`, 'ratio'],
    [
      ['actions/s', ...[smalls, larges].map((rounds) => whole(1000 / medianOf(rounds, 'ms'))), '', ...NO_TARGET],
      row('ms per action', 'ms'),
      row("worker's CPU ms per action", 'cpuMs'),
      row("worker's peak MB", 'peakMb'),
      row("worker's live heap MB afterwards", 'heapMb'),
    ],
  );
};
