import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { evaluate } from '../../lib/expressions/template.ts';
import { openBlobs } from '../../lib/registry/blobs.ts';
import { pageOf, readPages, writePages } from '../../lib/registry/pages.ts';
import { ability, OUTAGE, passTime, stopTime, system, useAdmin } from '../api/admin/harness.ts';

const admin = useAdmin();
const ids = Array.from({ length: 1100 }, (_, at) => `thing.${String(at).padStart(4, '0')}`);

beforeAll(() => admin.apply([system(), ...ids.map((id) => ability(id))]));

async function listed(after?: string) {
  const pages = [];
  for await (const page of admin.instance().catalog.entries(after)) pages.push(page.map((entry) => entry.ability_id));
  return pages;
}

test('a cold call reads the head, one page, the ability and its system, and a warm one nothing', async () => {
  stopTime();
  const { catalog } = admin.instance();
  expect(await admin.callsDuring(() => Promise.all([1, 2, 3].map(() => catalog.find('thing.0700'))))).toHaveLength(4);
  expect(await admin.callsDuring(() => catalog.find('thing.0700'))).toEqual([]);
  passTime(5000);
  expect(await admin.callsDuring(() => catalog.find('thing.0700'))).toHaveLength(1);
});

test('every ability is found, and nothing else', async () => {
  const { catalog } = admin.instance();
  for (const id of ids) expect((await catalog.findEntry(id))?.ability_id).toBe(id);
  for (const id of ['', 'a', 'thing.05', 'zzz', '__proto__']) expect(await catalog.find(id)).toBeUndefined();
});

test('entries come sorted, in pages, from after any id', async () => {
  const pages = await listed();
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.flat()).toEqual(ids);
  const endOfPage = pages[0].at(-1);
  for (const after of ['a', endOfPage, 'thing.07', 'thing.1099']) {
    expect((await listed(after)).flat()).toEqual(ids.filter((id) => id > after));
  }
});

test('entries read their first page alone, and the others together', async () => {
  stopTime();
  const { catalog } = admin.instance();
  const { index } = await catalog.head();
  const pages = catalog.entries()[Symbol.asyncIterator]();
  expect(index.length).toBeGreaterThan(2);
  expect(await admin.callsDuring(() => pages.next())).toHaveLength(1);
  expect(await admin.callsDuring(() => pages.next())).toHaveLength(index.length - 1);
});

test('a listing loads its abilities in order, a hundred to a request', async () => {
  stopTime();
  const { catalog } = admin.instance();
  const wanted = ids.slice(0, 150).reverse();
  const entries = await Promise.all(wanted.map(catalog.findEntry));
  expect(await admin.callsDuring(() => catalog.loadAbilities(entries))).toHaveLength(2);
  expect((await catalog.loadAbilities(entries)).map((loaded) => loaded.ability_id)).toEqual(wanted);
});

test('a publish is in force within 5 s, and an entry keeps its versions', async () => {
  const { catalog } = admin.instance();
  const { entry } = await catalog.find('thing.0001');
  await admin.apply([system('orders', { base_url: 'https://b.example.com' }), ability('thing.0001', { name: 'New' })]);
  passTime(5000);
  expect(await catalog.find('thing.0001')).toMatchObject({ ability: { name: 'New' } });
  expect(await catalog.find('thing.0900')).toMatchObject({ system: { base_url: 'https://b.example.com' } });
  const pinned = await admin.instance().catalog.load(entry);
  expect([pinned.ability.name, pinned.system.base_url]).toEqual([undefined, 'https://a.example.com']);
});

test('an ability comes back ready to run, with its key order, its digits and its text', async () => {
  const body = '{"z":9007199254740993,"__proto__":"退款","a":"${params.n + 1}"}';
  await admin.apply(`
ability_id: odd
description: Odd.
effect: write
input: { n: { type: integer, default: 2 } }
action_template: { system: orders, method: POST, body: ${body} }`);
  const found = await admin.instance().catalog.find('odd');
  expect(Object.entries(found.ability.action_template.body)).toEqual([
    ['z', 9007199254740993n],
    ['__proto__', '退款'],
    ['a', '${params.n + 1}'],
  ]);
  expect(evaluate('params.n + 1', found.checkParams({}, {}))).toBe(3);
});

test('a document larger than an item is stored in pieces', async () => {
  const output = { noise: randomBytes(900_000).toString('base64') };
  expect((await admin.apply([ability('large', { output })])).published).toBe(true);
  expect((await admin.instance().catalog.find('large')).ability.output).toEqual(output);
});

test('a read that failed is not remembered', async () => {
  const { catalog } = admin.instance();
  admin.aws.meddle = async () => OUTAGE;
  await expect(catalog.find('thing.0002')).rejects.toThrow();
  admin.aws.meddle = undefined;
  expect(await catalog.find('thing.0002')).toBeDefined();
});

test('adding one item rewrites few pages', async () => {
  const blobs = openBlobs(admin.table);
  const keys = Array.from({ length: 10_000 }, (_, at) => `key.${at}`);
  const before = await writePages(blobs, 'index', keys, String);
  const after = await writePages(blobs, 'index', ['a', ...keys], String);
  expect(before.length).toBeGreaterThan(10);
  expect(after.filter(({ id }) => !before.some((page) => page.id === id)).length).toBeLessThanOrEqual(2);
  expect(await readPages(openBlobs(admin.table), 'index', after)).toEqual(['a', ...keys.toSorted()]);
});

test('the page for a key is the last that starts at or before it', () => {
  const property = fc.property(fc.uniqueArray(fc.string()), fc.string(), (firsts, key) => {
    const pages = firsts.toSorted().map((first) => ({ first, id: '' }));
    return pageOf(pages, key) === pages.findLastIndex(({ first }) => first <= key);
  });
  fc.assert(property, { seed: 1 });
});

test('documents are stored 25 to a request, also when DynamoDB takes only some, and never over a stored one', async () => {
  const blobs = openBlobs(admin.table);
  await blobs.write('document', { first: true }, 'batched0');
  const values = Array.from({ length: 51 }, (_, at): [string, object] => [`batched${at}`, { at }]);
  admin.aws.meddle = async ({ operation, input }, forward) => {
    if (operation !== 'BatchWriteItem') return forward();
    admin.aws.meddle = undefined;
    const [[table, writes]] = Object.entries<object[]>(input.RequestItems);
    await forward({ RequestItems: { [table]: writes.slice(0, 5) } });
    return { status: 200, body: { UnprocessedItems: { [table]: writes.slice(5) } } };
  };
  const calls = await admin.callsDuring(() => blobs.writeMany('document', [...values, values[1]]));
  expect(calls.map(({ operation }) => operation)).toEqual(['BatchGetItem', ...Array(3).fill('BatchWriteItem')]);
  const stored = await openBlobs(admin.table).readMany(
    'document',
    values.map(([id]) => id),
  );
  expect(stored).toEqual([{ first: true }, ...values.slice(1).map(([, value]) => value)]);
});
