import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readCatalog } from '../../lib/catalog/read.ts';
import { holds, render } from '../../lib/expressions/template.ts';
import { ability, documentOf, folderWith, messagesOf, read, system } from './support.ts';

test('a var alone keeps its type, and inside text becomes text', async () => {
  const vars = {
    'orders-host': 'o.example.com',
    port: 8443,
    local: true,
    limits: { rate: 60 },
    spares: ['https://b.io'],
  };
  const given = system({
    base_url: 'https://${vars.orders-host}:${ vars.port }',
    private_network: '${vars.local}',
    rate_limit: { calls_per_minute: '${vars.limits.rate}' },
    fallback_urls: '${vars.spares}',
  });
  expect(await documentOf([given], vars)).toMatchObject({
    base_url: 'https://o.example.com:8443',
    private_network: true,
    rate_limit: { calls_per_minute: 60 },
    fallback_urls: ['https://b.io'],
  });
});

test.each([
  'params.amount > vars.max',
  'params.amount > ${vars.max}',
  'params.amount - vars.low == 511',
  'params.id in vars.ids',
  'vars.ids.exists(id, id == params.id)',
  'size(vars.ids) == 2',
  "params.id == '${vars.ids[1]}'",
  'vars.by_id[params.id] < params.amount',
  'vars["big-one"] == 9007199254740993',
  'has(vars.max) && !has(vars.absent)',
  'size("vars.max") == 8',
])('a var works inside the rule %s', async (when) => {
  const vars = { max: 500, low: -10, ids: ['a', "b'c"], by_id: { "b'c": 1 }, 'big-one': 9007199254740993n };
  const { deny } = await documentOf([ability({ deny: [{ when }] })], vars);
  expect(holds(deny[0].when, { params: { amount: 501, id: "b'c" } })).toBe(true);
});

test("a var's text is never evaluated, wherever it lands", async () => {
  const pieces = fc.constantFrom('$', '{', '}', '${', '$${', '${params.id}', '${vars.v}', '"', "'", '\\', '\n', '钱');
  await fc.assert(
    fc.asyncProperty(fc.string({ unit: pieces, maxLength: 5 }), async (v) => {
      const body = {
        alone: '${vars.v}',
        before: '${vars.v}${params.id}',
        around: '<${vars.v}{params.id}${vars.v}>',
        inside: '${params.id + vars.v}',
        nested: '${vars.deep}',
        escaped: '$${vars.v}',
      };
      const document = await documentOf([ability({ name: '${vars.v}' }, { body })], { v, deep: { list: [v] } });
      expect(document.name).toBe(v);
      expect(render(document.action_template.body, { params: { id: 'ID' } })).toEqual({
        alone: v,
        before: `${v}ID`,
        around: `<${v}{params.id}${v}>`,
        inside: `ID${v}`,
        nested: { list: [v] },
        escaped: '${vars.v}',
      });
    }),
    { seed: 7, numRuns: 200 },
  );
});

test('a var left empty is not compared as null', async () => {
  const catalog = [system(), ability({ deny: [{ when: 'params.id == vars.blocked' }] })];
  expect(await messagesOf(catalog, { blocked: null })).toEqual([expect.stringContaining('has no value')]);
});

test('a missing var is one error, on its line', async () => {
  const text = 'system: orders\nbase_url: ${vars.order_url}\n';
  expect((await read(text, { orders_url: 'x' })).problems).toMatchObject([
    { line: 2, message: 'base_url uses vars.order_url, which is not in the vars file; did you mean orders_url?' },
  ]);
  expect(await messagesOf(text)).toEqual([expect.stringContaining('pass --vars FILE')]);
});

test.each([
  ['${vars.constructor}', 'not in the vars file'],
  ['a ${vars.list}', 'it is a list or a mapping'],
  ['${vars.list + 1}', 'takes only a plain ${vars.name}'],
])('%s is refused as a description', async (description, message) => {
  expect(await messagesOf([system({ description })], { list: [] })).toEqual([expect.stringContaining(message)]);
});

test.each([
  ['vars.yaml', '\uFEFFurl: https://a.example.com\r\n', []],
  ['vars.json', '\uFEFF{"url": "https://a.example.com"}\r\n', []],
  ['vars.env', 'url=https://a.example.com', ['a vars file is one mapping']],
  ['vars.yaml', 'url: a\nurl: b', ['given twice']],
])('the vars file %s with %j', async (name, text, expected) => {
  const folder = folderWith({ [name]: text, 'c.json': system({ base_url: '${vars.url}' }) });
  const { problems } = await readCatalog(folder, { varsFile: join(folder, name) });
  expect(problems).toMatchObject(
    expected.map((message) => ({ file: join(folder, name), message: expect.stringContaining(message) })),
  );
});
