import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { expect, onTestFinished, test, vi } from 'vitest';
import { clientConfig } from '../../lib/aws/clients.ts';
import { ENV } from '../../lib/aws/settings.ts';
import { openTable } from '../../lib/aws/table.ts';
import { openWindows } from '../../lib/guard/windows.ts';
import { startMeddler } from '../ledger/support.ts';
import { startServices } from '../support/services.ts';

test.each([1, 5])('%i instances use up a limit that is spread over items, and never pass it', async (count) => {
  const { env, stop } = await startServices();
  onTestFinished(stop);
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const meddler = await startMeddler(env);
  const written = new Set();
  meddler.meddle = (operation, { Key }) => void (operation === 'UpdateItem' && written.add(Key.pk.S));
  const table = openTable(new DynamoDBClient(clientConfig(meddler.env, 'DYNAMODB')), env[ENV.limitsTable]);
  const limit = { key: 'system', calls: 751, windowMs: 1000 };
  const fullUntil = async () => (await openWindows(table).peek([limit]))(limit);

  expect(await fullUntil()).toBe(0);
  let admitted = 0;
  await Promise.all(
    Array.from({ length: count }, async () => {
      const windows = openWindows(table);
      while ((await windows.take(limit, 'call')) === 0) admitted++;
    }),
  );
  expect([admitted, written.size]).toEqual([751, 4]);
  expect(await fullUntil()).toBeGreaterThan(Date.now());
});

test("a give-back that the SDK repeats late does not free the place of its call's retry", async () => {
  const { env, stop } = await startServices();
  onTestFinished(stop);
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const windows = openWindows(openTable(new DynamoDBClient(clientConfig(env, 'DYNAMODB')), env[ENV.limitsTable]));
  const limit = { key: 'ability', calls: 2, windowMs: 60_000 };

  const first = await windows.reserve(limit, 'call');
  await first.giveBack();
  expect(await windows.reserve(limit, 'call')).toBeDefined();
  await first.giveBack();
  expect(await windows.take(limit, 'second')).toBe(0);
  expect(await windows.take(limit, 'third')).toBeGreaterThan(0);
});
