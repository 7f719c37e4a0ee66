import { expect, test } from 'vitest';
import { checkLinks } from '../../lib/catalog/links.ts';
import { ability, messagesOf, read, system, write } from './support.ts';

const order = { ability_id: 'order.get', params: { id: '${params.id}' } };
const cancel = { ...order, ability_id: 'refund.cancel' };
const fallsBack = (ability_id, fallback, more = {}) => ability({ ability_id, on_failure: [{ fallback }], ...more });
const BASE = [system(), ability({ output: { status: 1 }, timeout_ms: 1000 }), write({ ability_id: 'refund.cancel' })];

test('a catalog that uses every kind of link is valid', async () => {
  const refund = write({
    checks: [{ ...order, require: 'output.status == 1' }],
    reconcile: { ...order, landed_when: 'output.status == 2' },
    poll: { ...order, until: 'output.status == 3' },
    undo: cancel,
    notify: cancel,
    on_failure: ['retry', { fallback: 'refund.cancel' }, 'escalate'],
  });
  expect(await messagesOf([...BASE, refund])).toEqual([]);
});

test.each([
  ['did you mean orders?', write({}, { system: 'order' })],
  ['did you mean refund.cancel?', write({ undo: { ability_id: 'refund.cancle' } })],
  ['a look-up must be a read', write({ checks: [cancel] })],
  ['cannot undo anything', write({ undo: order })],
  ['a read cannot fall back to a write', fallsBack('a', 'refund.cancel')],
  ['lacks id, which order.get requires', write({ checks: [{ ability_id: 'order.get' }] })],
  ['is not a param of order.get; did you mean id?', write({ checks: [{ ...order, params: { idd: 1 } }] })],
  ['did you mean output.status?', write({ reconcile: { ...order, landed_when: 'output.statis == 1' } })],
  ['checks[0].parms is not a known key', write({ checks: [{ ability_id: 'order.get', parms: {} }] })],
  [
    'order.get takes no code and requires id',
    ability(
      { ability_id: 'a', input: { code: { type: 'string' } }, on_failure: [{ fallback: 'order.get' }] },
      { path: '/' },
    ),
  ],
  ['a cycle would never end', fallsBack('a', 'b'), fallsBack('b', 'a')],
  ['names this ability itself', write({ notify: { ...order, ability_id: 'refund.create' } })],
  [
    'which has delivery: async; a look-up must be a plain read',
    write({ checks: [{ ...order, ability_id: 'slow' }] }),
    ability({ ability_id: 'slow', delivery: 'async' }),
  ],
  [
    'needs approval itself',
    write({ approval: { notify: { ...order, ability_id: 'tell' } } }),
    write({ ability_id: 'tell', approval: true }),
  ],
  [
    'tell fills it in itself',
    write({ notify: { ability_id: 'tell', params: { id: 'x' } } }),
    write({ ability_id: 'tell', input: { id: { type: 'string', from: 'caller.user' } } }),
  ],
  [
    'headers.idempotency-key is already set',
    write({}, { system: 'pay', headers: { 'idempotency-key': '${params.id}' } }),
    system({ system: 'pay', idempotency_header: 'Idempotency-Key' }),
  ],
])('a wrong link: %s', async (message, ...documents) => {
  expect(await messagesOf([...BASE, ...documents])).toEqual([expect.stringContaining(message)]);
});

test.each([
  [{ timeout_ms: 25_000 }, undefined],
  [{ timeout_ms: 25_001 }, '25.001 s'],
  [{ timeout_ms: 60_000, delivery: 'async' }, undefined],
  [{ timeout_ms: 60_000, approval: true }, undefined],
  [{ timeout_ms: 60_000, approval: { when: 'params.amount > 5' } }, '60 s'],
  [{ retry_policy: { max_attempts: 4 } }, '27 s (20 s for 4 attempts, 7 s for backoff)'],
  [{ timeout_ms: 12_500, on_failure: ['retry'] }, '26 s'],
  [{ timeout_ms: 23_000, checks: [order] }, '25.1 s (2.1 s for checks'],
  [{ timeout_ms: 21_000, on_failure: [{ fallback: 'refund.cancel' }] }, '26 s'],
])('the worst time of a synchronous write with %j', async (more, tooLong) => {
  const expected = tooLong ? [expect.stringContaining(`could take ${tooLong}`)] : [];
  expect(await messagesOf([...BASE, write(more)])).toEqual(expected);
});

test("each of a system's fallback URLs is one more attempt", async () => {
  const catalog = [system({ fallback_urls: ['https://b.example.com'] }), write({ timeout_ms: 13_000 })];
  expect(await messagesOf(catalog)).toEqual([expect.stringContaining('26 s for 2 attempts')]);
});

test('a cycle through 20,000 abilities is found, once', async () => {
  const { sources } = await read([system(), fallsBack('a', 'b', { delivery: 'async' })]);
  const [orders, link] = sources.map(({ outline }) => outline);
  const chain = Array.from({ length: 20_000 }, (_, at) => ({
    ...link,
    id: `a${at}`,
    key: `ability:a${at}`,
    references: [{ ...link.references[0], id: `a${(at + 1) % 20_000}` }],
  }));
  expect(checkLinks([orders, ...chain])).toMatchObject([
    { key: 'ability:a19999', path: ['on_failure', 0, 'fallback'] },
  ]);
});
