import { readFileSync } from 'node:fs';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { beforeAll, expect, test } from 'vitest';
import { clientConfig } from '../../lib/aws/clients.ts';
import { ENV } from '../../lib/aws/settings.ts';
import { openTable } from '../../lib/aws/table.ts';
import { openBlobs } from '../../lib/registry/blobs.ts';
import { moveHead, readHead } from '../../lib/registry/head.ts';
import { folderWith } from '../catalog/support.ts';
import { cliAt } from '../cli/support.ts';
import { useGateway } from '../e2e/support.ts';
import { ability, logged, SHOP, SYSTEM, search } from './support.ts';

const world = useGateway({ worker: false, sweeper: false });
const find = (query, key?) => search(world.gateway, query, key);
const cli = cliAt(() => world.gateway);
beforeAll(() => world.gateway.apply([SYSTEM, ...SHOP]));

function registry() {
  const { env } = world.gateway;
  const table = openTable(new DynamoDBClient(clientConfig(env, 'DYNAMODB')), env[ENV.registryTable]);
  const blobs = openBlobs(table);
  const revisionOf = async (namespace) =>
    blobs.read('revision', (await readHead(table)).namespaces.find((one) => one.namespace === namespace).id);
  return { table, blobs, revisionOf };
}

test('a search lists the best match first, names the languages, and logs its top five', async () => {
  const { abilities, languages } = await find({ q: 'refund the order, money back', limit: 1 });
  expect(abilities).toMatchObject([
    { ability_id: 'refund.create', input_schema: {}, availability: { status: 'available' } },
  ]);
  expect(languages).toEqual(['English', 'Chinese']);
  const { q, agent, top } = logged(world.gateway, 'search').at(-1);
  expect([q, agent, top.length, top[0].ability_id]).toEqual([
    'refund the order, money back',
    'admin',
    4,
    'refund.create',
  ]);
  expect(top[0].score).toBeGreaterThan(top[1].score);
});

test('what the caller may not run takes no place, and changes no score', async () => {
  const key = await world.gateway.key({ grants: ['ability:re*'] });
  const before = await find({ q: 'refund.create order', limit: 2, explain: true }, key);
  expect(before.ids).toEqual(['refund.status', 'report.sales']);
  const hidden = ability('vault.open', 'Refunds an order from the vault.', { system: 'vault' });
  await world.gateway.apply([{ ...SYSTEM, system: 'vault' }, hidden], { namespace: 'vault' });
  expect(await find({ q: 'refund.create order', limit: 2, explain: true }, key)).toEqual(before);
  expect((await find({ q: 'vault' }, key)).ids).toEqual([]);
  expect((await find({ q: 'vault' })).ids).toEqual(['vault.open']);
  await world.gateway.client.rollback({ namespace: 'vault', revision: 0 });
});

test('a scene filters, a blank query lists, and pages follow one another', async () => {
  expect((await find({ q: 'orders', scene: 'sales' })).ids).toEqual(['order.get', 'report.sales']);
  expect((await find({ q: ' ' })).ids).toEqual(SHOP.map(({ ability_id }) => ability_id).sort());
  const first = await find({ q: 'order', limit: 3 });
  const second = await find({ q: 'order', limit: 3, cursor: first.next_cursor });
  expect([...first.ids, ...second.ids]).toEqual((await find({ q: 'order' })).ids);
  expect([second.ids.length, second.next_cursor]).toEqual([1, undefined]);
  expect(await find({ q: 'order', cursor: 'order.get' })).toMatchObject({
    status: 400,
    summary: expect.stringContaining('cursor'),
  });
});

test('a query has at most 1,000 characters, of any script', async () => {
  expect((await find({ q: `退款${'鱼'.repeat(900)}${'𠀀'.repeat(98)}` })).ids[0]).toBe('refund.create');
  const { status, summary } = await find({ q: 'a'.repeat(1001) });
  expect([status, summary]).toEqual([400, expect.stringContaining('at most 1000 characters')]);
});

test('a change rewrites one page of the index, and a rollback brings the old one back', async () => {
  const [namespace, system] = ['many', 'depot'];
  const many = Array.from({ length: 510 }, (_, at) => ability(`bin.n${at}`, `Counts shelf ${at}.`, { system }));
  const pagesNow = async () => (await registry().revisionOf(namespace)).search.pages.map(({ id }) => id);
  await world.gateway.apply([{ ...SYSTEM, system }, ...many], { namespace });
  const before = await pagesNow();
  await world.gateway.apply([ability('bin.n7', 'Weighs a walrus.', { system })], { namespace });
  const after = await pagesNow();
  expect(before.length).toBeGreaterThan(1);
  expect(after.filter((id) => !before.includes(id))).toHaveLength(1);
  expect((await find({ q: 'walrus' })).ids).toEqual(['bin.n7']);
  expect((await find({ q: 'shelf 70' })).ids[0]).toBe('bin.n70');

  await world.gateway.client.rollback({ namespace });
  expect(await pagesNow()).toEqual(before);
  expect((await find({ q: 'walrus' })).ids).toEqual([]);
  await world.gateway.apply([{ ...SYSTEM, system }, many[1]], { namespace, prune: true });
  expect((await find({ q: 'shelf' })).ids).toEqual(['bin.n1']);
});

test("params in a system's shared schemas count, and follow a change of the system alone", async () => {
  const [namespace, system] = ['shared', 'pets'];
  const systemWith = (name) => ({
    ...SYSTEM,
    system,
    schemas: { Pet: { properties: { collar: { $ref: '#/$defs/Collar' } } }, Collar: { properties: { [name]: {} } } },
  });
  const add = ability('pet.add', 'Adds one.', {
    system,
    input_schema: { properties: { body: { 'x-schema': 'Pet' } } },
  });
  await world.gateway.apply([systemWith('engraving'), add], { namespace });
  expect((await find({ q: 'engraving' })).ids).toEqual(['pet.add']);
  await world.gateway.apply([systemWith('buckle')], { namespace });
  expect([(await find({ q: 'engraving' })).ids, (await find({ q: 'buckle' })).ids]).toEqual([[], ['pet.add']]);
  expect((await world.gateway.apply([systemWith('buckle'), add], { namespace })).published).toBe(false);
});

test('an index of another version is never read, and the next apply replaces it', async () => {
  const namespace = 'aged';
  const catalog = [{ ...SYSTEM, system: 'zoo' }, ability('otter.feed', 'Feeds the otters.', { system: 'zoo' })];
  await world.gateway.apply(catalog, { namespace });
  const { table, blobs, revisionOf } = registry();
  const aged = { version: 0, languages: [], pages: [{ first: '', id: 'unreadable' }] };
  const id = await blobs.write('revision', { ...(await revisionOf(namespace)), search: aged });
  const { serial, ...head } = await readHead(table);
  const namespaces = head.namespaces.map((one) => (one.namespace === namespace ? { ...one, id } : one));
  await moveHead(table, { ...head, serial }, { ...head, namespaces });

  const upgraded = await world.gateway.instance({ worker: false, sweeper: false });
  expect((await search(upgraded, { q: 'otter' })).ids).toEqual(['otter.feed']);
  expect((await upgraded.apply(catalog, { namespace })).published).toBe(true);
  expect((await search(upgraded, { q: 'otter' })).ids).toEqual(['otter.feed']);
  expect(logged(upgraded, 'search_index_outdated')).toMatchObject([{ namespace }]);
  expect((await upgraded.apply(catalog, { namespace })).published).toBe(false);
});

test('search --explain says which words counted where, and what avoid_when took', async () => {
  const { code, out } = await cli('search how is the earlier refund going --scene support --explain');
  expect(code).toBe(0);
  expect(out).toMatch(/refund\.status .*\n +score [\d.]+\n +\+[\d.]+ +refund +in name, description\n/);
  expect(out).toMatch(/refund\.create [\s\S]*times 0\.1, for avoid_when "the customer only asks/);
  expect((await cli('search xylophone')).out).toContain('written in English and Chinese');
});

test('the commands of docs/agents/search.md find something', async () => {
  const page = readFileSync(new URL('../../docs/agents/search.md', import.meta.url), 'utf8');
  const lines = page.match(/(?<=^agent-reach )search .*/gm);
  expect(lines).toHaveLength(2);
  for (const line of lines) {
    const args = line.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ''));
    expect(await cli(args)).toMatchObject({ code: 0, out: expect.stringContaining('refund.create') });
  }
});

test('eval scores a file as it was saved, lists the confused pairs, and can fail a build', async () => {
  const lines = [
    '{"query":"track my parcel","relevant":"parcel.track"}',
    '',
    '{"query":"money back","relevant":["gone"]}',
  ];
  const cwd = folderWith({ 'q.jsonl': `\ufeff${lines.join('\r\n')}\r\n`, 'bad.jsonl': `${lines[0]}\n{"query":"x"}` });
  expect((await cli('eval q.jsonl --json', { cwd })).json).toMatchObject({
    queries: 2,
    ndcg_at_5: 50,
    confused: [{ wanted: 'gone', found: 'refund.create', count: 1 }],
    unknown_abilities: ['gone'],
  });
  expect(await cli('eval q.jsonl --min 60', { cwd })).toMatchObject({
    code: 1,
    out: expect.stringMatching(/gone +refund\.create +1/),
  });
  expect(await cli('eval bad.jsonl', { cwd })).toMatchObject({ code: 1, err: expect.stringContaining('bad.jsonl:2:') });
});

test('validate warns of an overlap, and still passes', async () => {
  const cwd = folderWith({ 'c.json': [SYSTEM, ...SHOP, ability('order.find', 'Look up the orders')] });
  const { code, err } = await cli('validate c.json', { cwd });
  expect([code, err]).toEqual([
    0,
    expect.stringMatching(/^warning: c\.json:1:\d+: order\.find overlaps with order\.get/),
  ]);
});
