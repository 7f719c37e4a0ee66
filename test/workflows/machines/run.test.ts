import { expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../../support/gateway.ts';
import { startSystem } from '../../support/system.ts';
import { reaches, shop, start, step, workflow } from './support.ts';

async function setUp(options = {}) {
  const [gateway, system] = await Promise.all([startGateway(options), startSystem(() => ({}))]);
  onTestFinished(async () => {
    await gateway.stop();
    await system.stop();
  });
  return { gateway, system, done: () => system.requests.map(({ body }) => body.what) };
}

test('a plain step costs one transition, and a workflow two more', async () => {
  const { gateway, system, done } = await setUp();
  await gateway.apply([...shop(system.url), workflow('shop.both', [step('a'), step('b')])]);
  const id = await start(gateway, 'shop.both');
  await reaches(gateway, id, 'succeeded');
  expect(done()).toEqual(['a', 'b']);
  const ended = () => gateway.logs.map((line) => JSON.parse(line)).filter(({ event }) => event === 'execution_ended');
  await expect.poll(ended).toMatchObject([{ execution: `${id}-1`, status: 'SUCCEEDED', transitions: 4 }]);
});

test('tasks wait for an instance that takes them', async () => {
  const { gateway, system, done } = await setUp({ step: false });
  await gateway.apply([...shop(system.url), workflow('shop.both', [step('a'), step('b')])]);
  const id = await start(gateway, 'shop.both');
  await reaches(gateway, id, 'running');
  expect(done()).toEqual([]);
  await Promise.all([gateway.instance(), gateway.instance()]);
  await reaches(gateway, id, 'succeeded');
  expect(done()).toEqual(['a', 'b']);
});
