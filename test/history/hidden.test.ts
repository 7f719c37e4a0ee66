import { expect, onTestFinished, test } from 'vitest';
import { times, useGateway } from '../e2e/support.ts';
import { watchStorage } from '../support/round-trips.ts';

const ALONE = { worker: false, sweeper: false, step: false };
const world = useGateway(ALONE);

test("a list and a timeline read their tasks' hidden values in one request, and mask each task by its own", async () => {
  const scene = await world.scene({ note: {}, pay: { input: { card: { type: 'string', sensitive: true } } } });
  const intent = 'Use 4000-1234-5678.';
  await times(6, (n) => scene.call('note', { n }, { intent, task_id: `task-${n % 3}` }));
  await scene.call('pay', { card: '4000-1234-5678' }, { task_id: 'task-0' });
  const storage = await watchStorage(world.gateway.env);
  const via = await world.gateway.instance({ ...ALONE, env: storage.env });
  onTestFinished(() => via.stop().then(storage.stop).then());

  for (const [path, count] of [
    [`/v1/actions?ability=${scene.id('note')}`, 6],
    ['/v1/tasks/task-0', 3],
  ] as const) {
    const rounds = await storage.roundsOf(1, async () => {
      const { actions } = (await via.request('GET', path)).body;
      expect(actions).toHaveLength(count);
      for (const action of actions) expect(action.intent === intent).toBe(action.task_id !== 'task-0');
    });
    expect(rounds.flat().filter((label) => label.endsWith(' hidden'))).toEqual(['BatchGetItem hidden']);
  }
});
