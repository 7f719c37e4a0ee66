import { expect, test } from 'vitest';
import { tally, times, useGateway } from './support.ts';

// No worker runs until the backlog is whole.
const world = useGateway({ worker: false, sweeper: false });

test("a backlog of 1,000 drains within the system's limit, each once, and another tenant does not wait for it", {
  timeout: 300_000,
}, async () => {
  const perSecond = 50;
  const arrivals = [];
  const { call, system, newKey, reaches, get } = await world.scene(
    { put: { delivery: 'async' } },
    () => ({ place: arrivals.push(Date.now()) }),
    { rate_limit: { calls_per_second: perSecond } },
  );
  for (let round = 0; round < 10; round++) {
    const accepted = await times(100, (n) => call('put', { n: round * 100 + n }, { idempotency_key: `${round}-${n}` }));
    expect(tally(accepted.map(({ status }) => status))).toEqual({ 202: 100 });
  }
  const last = await call('put', { n: 'quiet' }, { key: await newKey({ tenant: 'quiet' }) });

  const firstWindow = Math.floor(Date.now() / 1000);
  await Promise.all([world.gateway.instance(), world.gateway.instance({ sweeper: false })]);
  await expect.poll(() => arrivals.length, { timeout: 240_000, interval: 500 }).toBe(1001);
  expect((await reaches(last.body.action_id, 'succeeded')).output.place).toBeLessThan(750);
  expect(new Set(system.requests.map(({ body }) => body.n)).size).toBe(1001);
  for (const [earlier, at] of arrivals.entries()) {
    expect(earlier).toBeLessThan((Math.floor(at / 1000) - firstWindow + 1) * perSecond);
  }
  expect((await get('/v1/actions?status=failed')).body.actions).toEqual([]);
});
