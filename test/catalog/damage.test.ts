import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { problemsOf } from '../../lib/catalog/read.ts';
import { ability, read, system, write } from './support.ts';

const order = { ability_id: 'order.get', params: { id: '${params.id}' } };
const CATALOG = [
  system({
    auth: { type: 'api_key', secret: 's', prefix: 'K ' },
    headers: { A: 'b' },
    fallback_urls: ['https://b.io'],
  }),
  ability({
    input: undefined,
    input_schema: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
  }),
  write({
    delivery: 'async',
    permission: 'refund',
    deny: [{ when: 'params.amount > vars.max', reason: 'No.' }],
    quota: [{ sum: 'params.amount', max: 5, per: 'day' }],
    approval: { when: 'params.amount > 1', permission: 'p', notify: order },
    checks: [{ ...order, require: 'output.ok' }],
    poll: { ...order, until: 'output.done' },
    on_failure: ['retry', { fallback: 'order.get', params: order.params }, 'escalate'],
    output: { id: '${response.body.id}' },
  }),
];
const VARS = { max: 5 };

const pathsIn = (value, path = []) =>
  typeof value === 'object'
    ? Object.entries(value).flatMap(([key, child]) => [[...path, key], ...pathsIn(child, [...path, key])])
    : [];

const expectPlaces = async (text) => {
  for (const problem of problemsOf(await read(text, VARS))) {
    expect(problem).toMatchObject({ file: 'c.yaml', line: expect.any(Number) });
    expect(problem.message).not.toMatch(/undefined|\[object|Invalid input/);
  }
};

test('whatever value is put wherever, each problem has a line and a cause', async () => {
  expect(problemsOf(await read(CATALOG, VARS))).toEqual([]);
  const values = [
    undefined,
    null,
    true,
    -1,
    0.5,
    2n ** 70n,
    '',
    '${',
    '${vars.no}',
    [],
    [null],
    {},
    { constructor: [] },
  ];
  const changes = fc.tuple(fc.constantFrom(...pathsIn(CATALOG)), fc.constantFrom(...values));
  await fc.assert(
    fc.asyncProperty(changes, ([path, value]) => {
      const catalog = JSON.parse(JSON.stringify(CATALOG));
      path.slice(0, -1).reduce((parent, key) => parent[key], catalog)[path.at(-1)] = value;
      return expectPlaces(stringify(catalog));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('whatever is typed wherever, each problem has a line and a cause', async () => {
  const text = stringify(CATALOG);
  const slips = fc.tuple(fc.nat(text.length), fc.constantFrom(...'\t\n :,-?#&*!|>"\'{}[]%@', '\n---\n', '<<: '));
  await fc.assert(
    fc.asyncProperty(slips, ([at, typed]) => expectPlaces(text.slice(0, at) + typed + text.slice(at))),
    { seed: 1, numRuns: 300 },
  );
});
