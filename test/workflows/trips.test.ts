import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { useGateway } from '../e2e/support.ts';
import { type Rounds, watchStorage } from '../support/round-trips.ts';

const world = useGateway({ sweeper: false, step: false });
const STEPS = 6;
const stepsOf = (count: number) =>
  Array.from({ length: count }, (_, at) => ({ id: `s${at}`, ability_id: '@pay', params: { at, of: '${params.of}' } }));

let storage: Awaited<ReturnType<typeof watchStorage>>;
let via: typeof world.gateway;
let scene: Awaited<ReturnType<typeof world.scene>>;
beforeAll(async () => {
  storage = await watchStorage(world.gateway.env);
  via = await world.gateway.instance({ worker: false, sweeper: false, env: storage.env });
  const loop = { id: 'each', for_each: 'params.items', ability_id: '@pay', params: { at: '${item}' } };
  scene = await world.scene({
    pay: { irreversible: true },
    few: { steps: stepsOf(1) },
    more: { steps: stepsOf(1 + STEPS) },
    loop: { steps: [loop] },
  });
  return storage.stop;
});

/** Only the tasks of its steps are watched. */
async function runOf(short: string, params = {}): Promise<void> {
  const { action_id } = (await scene.call(short, { of: randomUUID(), ...params })).body;
  const hasEnded = (line: string) => line.includes('"work"') && line.includes(action_id) && line.includes('succeeded');
  await expect.poll(() => via.logs.some(hasEnded), { interval: 10 }).toBe(true);
}

/** What STEPS more steps add. A busy machine can make a count too high, so one that is gets more patience. */
async function addedBy(most: number, few: () => Promise<unknown>, more: () => Promise<unknown>) {
  await few();
  let rounds: Rounds[] = [];
  for (const quietMs of [2, 20, 100]) {
    rounds = [await storage.roundsOf(quietMs, few), await storage.roundsOf(quietMs, more)];
    if (rounds[1].length - rounds[0].length <= most * STEPS) break;
  }
  // The catalog is read again every few seconds, whatever is running.
  const [before, after] = rounds.map((each) => each.flat().filter((label) => / (act|principals|twins)$/.test(label)));
  return {
    inRow: Math.floor((rounds[1].length - rounds[0].length) / STEPS),
    requests: Math.round((after.length - before.length) / STEPS),
  };
}

test('a step of a workflow makes five storage requests, four of them in a row', async () => {
  const { inRow, requests } = await addedBy(
    4,
    () => runOf('few'),
    () => runOf('more'),
  );
  expect(requests).toBe(5);
  expect(inRow).toBeLessThanOrEqual(4);
});

test("an item of a loop costs what a step does, since the loop's list is read once", async () => {
  const loopOf = (count: number) => () => runOf('loop', { items: [...Array(count).keys()] });
  const { inRow, requests } = await addedBy(4, loopOf(1), loopOf(1 + STEPS));
  expect(requests).toBe(5);
  expect(inRow).toBeLessThanOrEqual(4);
});

test("a write in a plan's dry run makes two storage requests", async () => {
  const planOf = (count: number) => async () => {
    const steps = Array.from({ length: count }, (_, at) => ({
      id: `s${at}`,
      ability_id: scene.id('pay'),
      params: { at, of: randomUUID() },
    }));
    const { body } = await via.request('POST', '/v1/plans', { key: scene.key, body: { steps, dry_run: true } });
    expect(body.status, body.summary).toBe('dry_run');
    expect(body.writes.map(({ status, params }) => [status, params.at])).toEqual(steps.map((_, at) => ['dry_run', at]));
  };
  expect((await addedBy(2, planOf(1), planOf(1 + STEPS))).requests).toBe(2);
});
