import { expect, test } from 'vitest';
import { createClient } from '../../lib/client/client.ts';
import { readQueues } from '../../lib/console/queues.ts';
import { respond, times, useGateway } from '../e2e/support.ts';

const world = useGateway();

/** Each queue's length, and how many statuses each request asked for. */
async function read() {
  const client = createClient({ url: world.gateway.url, key: world.gateway.adminKey });
  const asked = [];
  const queues = await readQueues({
    listActions(query) {
      asked.push(query.status.length);
      return client.listActions(query);
    },
  });
  return { shown: queues.map(({ items, partial }) => `${items.length}${partial ? '+' : ''}`), asked };
}

test('one request fills the inbox, and a long queue hides no other', async () => {
  const scene = await world.scene({ held: { approval: true }, lost: {} }, (_, response) => respond(response, 500));
  await times(3, (n) => scene.call('held', { n }));
  expect(await read()).toEqual({ shown: ['3', '0', '0', '0'], asked: [4] });

  await times(55, (n) => scene.call('held', { n: n + 3 }));
  await scene.call('lost');
  expect(await read()).toEqual({ shown: ['50+', '1', '0', '0'], asked: [4, 3] });
});
