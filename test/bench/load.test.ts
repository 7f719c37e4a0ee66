import { expect, onTestFinished, test } from 'vitest';
import { startSystem } from '../support/system.ts';
import { LOG_READ, through } from './gateway.ts';
import { measure } from './load.ts';
import { median, percentile } from './report.ts';

/** Measures a made-up gateway, whose every call reaches its system `reaches` times. */
async function measureOne(answer, reaches = 1) {
  const gateway = await startSystem(({ body }, response) => {
    const text = JSON.stringify({ status: 'succeeded', output: body.params, ...answer });
    response.write(text.slice(0, 9));
    setImmediate(() => response.end(text.slice(9)));
  });
  onTestFinished(gateway.stop);
  const system = { calls: async () => gateway.requests.length * reaches };
  return measure(system, through({ url: gateway.url, key: 'key' }, LOG_READ), { calls: 40 });
}

test('replies that come in pieces are each counted once', async () => {
  expect((await measureOne({ summary: 'x'.repeat(200_000) })).calls).toBe(40);
});

test.each([
  ['a refusal', { status: 'refused' }],
  ["another call's output", { output: { order_id: 'SO-0' } }],
  ['a replay', { replayed: true }],
  ['a warning', { warnings: ['Not recorded.'] }],
])('%s ends the measurement', async (_, answer) => {
  await expect(measureOne(answer)).rejects.toThrow("not the call's success");
});

test.each([0, 2])('a call that reaches the system %i times ends the measurement', async (reaches) => {
  await expect(measureOne({}, reaches)).rejects.toThrow(`the system got ${40 * reaches}`);
});

test('medians and percentiles sort by number', () => {
  expect([median([10, 9, 100]), median([10, 9, 100, 2])]).toEqual([10, 9.5]);
  const values = Array.from({ length: 200 }, (_, at) => 200 - at);
  expect([percentile(values, 50), percentile(values, 99)]).toEqual([100, 198]);
});
