import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { startDev } from '../support/dev.ts';
import { startSystem } from '../support/system.ts';
import { respond, tally, times } from './support.ts';

const CLIENTS = 12;
const MOST_JOBS = 3000;
/** `dev` is killed as the system takes each of these writes, so that one at least is in flight. */
const FATAL_WRITES = [60, 140, 220];
const SETTLE_MS = 60_000;

function catalogFor(base_url: string) {
  const ability = (delivery: string) => ({
    ability_id: `refund.${delivery}`,
    description: 'Refunds an order.',
    effect: 'write',
    delivery,
    input: { job: { type: 'integer', required: true } },
    action_template: { system: 'orders', method: 'POST', path: '/refunds', body: '${params}' },
  });
  return [{ system: 'orders', base_url, private_network: true }, ability('sync'), ability('async')];
}

test('killed three times under load, dev loses nothing, doubles nothing and says nothing false', {
  timeout: 240_000,
}, async ({ annotate }) => {
  const folder = mkdtempSync(join(tmpdir(), 'reach-kill-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  let starting: ReturnType<typeof startDev>;
  let kills = 0;

  // It does not de-duplicate, and says no to every tenth job.
  const effects: number[] = [];
  const system = await startSystem(async ({ body: { job } }, response) => {
    const refused = job % 10 === 9;
    if (!refused) effects.push(job);
    if (FATAL_WRITES.includes(system.requests.length)) {
      starting = starting.then(async ({ child }) => {
        process.kill(child.pid, 'SIGKILL');
        await once(child, 'exit');
        const dev = await startDev(folder);
        kills++;
        return dev;
      });
    }
    await sleep((job * 37) % 80);
    return refused ? respond(response, 422) : { refund: job };
  });
  onTestFinished(system.stop);
  writeFileSync(join(folder, 'catalog.json'), JSON.stringify(catalogFor(system.url)));
  starting = startDev(folder);

  async function ask(path: string, body?: object) {
    const { url, admin_key } = await starting;
    const headers = { authorization: `Bearer ${admin_key}`, 'content-type': 'application/json' };
    const reply = await request(url + path, { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body) });
    return reply.body.json();
  }

  const replies = [];
  let cutOff = 0;
  async function callUntilAnswered(job: number) {
    const body = { ability_id: `refund.${job % 3 ? 'async' : 'sync'}`, params: { job }, idempotency_key: `job-${job}` };
    for (let tries = 0; tries < 300; tries++) {
      const reply = await ask('/v1/reach', body).catch(() => void cutOff++);
      if (reply) {
        replies.push({ job, ...reply });
        return reply;
      }
      await sleep(100);
    }
    throw new Error(`Job ${job} was never answered.`);
  }

  let jobs = 0;
  await times(CLIENTS, async () => {
    while (kills < FATAL_WRITES.length && jobs < MOST_JOBS) {
      await callUntilAnswered(jobs++);
      await sleep(20);
    }
  });
  await expect.poll(() => kills, { timeout: SETTLE_MS }).toBe(FATAL_WRITES.length);
  const { started } = await starting;

  async function stored() {
    const actions = [];
    for (let cursor = ''; cursor !== undefined; ) {
      const page = await ask(`/v1/actions?limit=200${cursor && `&cursor=${encodeURIComponent(cursor)}`}`);
      actions.push(...page.actions);
      cursor = page.next_cursor;
    }
    return actions;
  }
  const open = async () =>
    (await stored()).filter(({ status }) => !['succeeded', 'failed', 'unknown'].includes(status));
  await expect.poll(open, { interval: 500, timeout: started + SETTLE_MS - Date.now() }).toEqual([]);
  const settledMs = Date.now() - started;

  const ends = [];
  await times(CLIENTS, async (client) => {
    for (let job = client; job < jobs; job += CLIENTS) ends[job] = await callUntilAnswered(job);
  });
  expect(await stored()).toHaveLength(jobs);
  expect(ends.filter(({ replayed }) => !replayed)).toEqual([]);
  const received = tally(system.requests.map(({ body }) => body.job));
  expect(Object.entries(received).filter(([, count]) => count > 1)).toEqual([]);

  const untrue = replies.filter(({ job, status, action_id, output }) => {
    const end = ends[job];
    if (action_id !== end.action_id) return true;
    if (status === 'succeeded') return !effects.includes(job) || output.refund !== job || end.status !== status;
    if (status === 'failed') return effects.includes(job) || end.status !== status;
    return !['queued', 'running', 'unknown'].includes(status);
  });
  expect(untrue).toEqual([]);

  const statuses = tally(ends.map(({ status }) => status));
  expect(Object.keys(statuses).sort()).toEqual(['failed', 'succeeded', 'unknown']);
  // Only what was in flight at a kill may be in doubt.
  expect(statuses.unknown).toBeLessThan(jobs / 2);
  await annotate(JSON.stringify({ jobs, ...statuses, effects: effects.length, cutOff, settledMs }));
});
