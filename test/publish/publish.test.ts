import { beforeEach, describe, expect, test } from 'vitest';
import { ability, isWrite, movesHead, OUTAGE, refusal, system, useAdmin } from '../api/admin/harness.ts';

const admin = useAdmin();
let namespace: string;
const id = (name: string) => `${namespace}.${name}`;
const apply = (catalog, options = {}) => admin.apply(catalog, { namespace, ...options });
const find = (name: string) => admin.instance().catalog.find(id(name));
const history = async () => (await admin.client.listRevisions({ namespace })).revisions;

beforeEach(() => {
  namespace = admin.unique('team');
});

/** Runs `rival` to its end just before the next write of the head reaches the table, or just after. */
function race(when: 'before' | 'after, losing the reply', rival = async (): Promise<unknown> => undefined) {
  admin.aws.meddle = async (call, forward) => {
    if (!movesHead(call)) return forward();
    admin.aws.meddle = undefined;
    if (when !== 'before') await forward();
    await rival();
    return when === 'before' ? forward() : undefined;
  };
}

describe('apply', () => {
  test('adds and updates, and removes only with prune', async () => {
    await apply([system(), ability(id('a')), ability(id('b'))]);
    const next = [system(), ability(id('a'), { name: 'A' }), ability(id('c'))];
    expect(await apply(next)).toMatchObject({
      revision: 2,
      added: [`ability:${id('c')}`],
      changed: [{ key: `ability:${id('a')}` }],
      removed: [],
      prunable: [`ability:${id('b')}`],
      unchanged: 1,
    });
    expect(await find('b')).toBeDefined();
    expect(await apply(next, { prune: true })).toMatchObject({ revision: 3, removed: [`ability:${id('b')}`] });
    expect(await find('b')).toBeUndefined();
    expect(await history()).toMatchObject([
      { revision: 3, by: 'admin', at: expect.stringMatching(/Z$/), abilities: 2, removed: 1 },
      { revision: 2, abilities: 3, added: 1, changed: 1 },
      { revision: 1, abilities: 2, systems: 1, added: 3 },
    ]);
  });

  test('with nothing changed writes nothing and makes no revision', async () => {
    const catalog = [system(), ability(id('a'))];
    await apply(catalog);
    const calls = await admin.callsDuring(async () =>
      expect(await apply(catalog)).toMatchObject({ revision: 1, published: false, unchanged: 2, problems: [] }),
    );
    expect(calls.filter(isWrite)).toEqual([]);
  });

  test('uploads only what changed, in bounded batches', async () => {
    const abilities = Array.from({ length: 300 }, (_, at) => ability(id(`n${at}`)));
    const start = admin.requests.length;
    await apply([system(), ...abilities]);
    await apply([system(), ability(id('n0'), { name: 'Changed' }), ...abilities.slice(1)]);
    const uploads = admin.requests.slice(start).filter(({ rawPath }) => rawPath.endsWith('/batches'));
    expect(uploads.map(({ body }) => JSON.parse(body).documents.length).sort((a, b) => a - b)).toEqual([1, 51, 250]);
  });

  test("may use a system published earlier, but not another namespace's", async () => {
    await apply([system()]);
    expect((await apply([ability(id('a'))])).published).toBe(true);
    const { problems } = await apply([ability(id('b'))], { namespace: admin.unique('other') });
    expect(problems).toMatchObject([{ message: expect.stringContaining('system orders') }]);
  });

  test('reports every problem with its line, and publishes nothing', async () => {
    await admin.apply([system(), ability(id('taken'))], { namespace: 'owner' });
    const calls = await admin.callsDuring(async () => {
      const { problems } = await apply(`system: orders
base_url: https://a.example.com
---
ability_id: ${id('taken')}
description: Fine.
effect: read
action_template: { system: orders, method: GET }
---
ability_id: ${id('bad')}
description: Two faults.
effect: wrte
action_template: { system: ordres, method: GET }`);
      expect(problems).toMatchObject([
        { file: 'catalog.yaml', line: 4, message: expect.stringContaining('namespace owner') },
        { line: 11, message: expect.stringContaining('effect') },
        { line: 12, message: expect.stringContaining('ordres') },
      ]);
    });
    expect(calls.filter(isWrite)).toEqual([]);
  });

  test('a dry run gives each changed field and writes nothing', async () => {
    const input = (max) => ({ input: { amount: { type: 'integer', max } } });
    await apply([system(), ability(id('a'), { name: 'Old', ...input(5) }), ability(id('b'))]);
    const auth = { type: 'bearer', secret: 'token' };
    const calls = await admin.callsDuring(async () => {
      const catalog = [system('orders', { auth }), ability(id('a'), input(9007199254740993n)), ability(id('c'))];
      const diff = await apply(catalog, { dryRun: true });
      expect(diff).toMatchObject({ published: false, added: [`ability:${id('c')}`], prunable: [`ability:${id('b')}`] });
      expect(diff.warnings).toEqual([expect.stringContaining('token is not set')]);
      expect(diff.changed.map(({ fields }) => fields)).toEqual([
        [{ path: 'auth', after: auth }],
        [
          { path: 'name', before: 'Old' },
          { path: 'input.amount.max', before: 5, after: 9007199254740993n },
        ],
      ]);
      expect((await apply(catalog, { dryRun: true, prune: true })).removed).toEqual([`ability:${id('b')}`]);
    });
    expect(calls.filter(isWrite)).toEqual([]);
  });

  test('a dry run reads large documents a few at a time', async () => {
    const catalog = (name) => ['a', 'b', 'c'].map((each) => ability(id(each), { name, output: 'x'.repeat(900_000) }));
    await apply([system(), ...catalog('Old')]);
    const { changed } = await apply(catalog('New'), { dryRun: true });
    expect(changed.map(({ fields }) => fields)).toEqual(Array(3).fill([{ path: 'name', before: 'Old', after: 'New' }]));
    const keys = changed.map(({ key }) => key);
    expect((await admin.client.getDocuments({ namespace, keys })).documents).toHaveLength(2);
  });
});

describe('the server trusts nothing', () => {
  const upload = async (documents, to = namespace) =>
    (await admin.client.uploadBatch({ namespace: to, documents })).batch;
  const commit = (body) => refusal(admin.client.commit({ namespace, base: 0, ...body }));

  test('it checks each document', async () => {
    const refused = await refusal(upload([system(), ability('x', { summary: '${params.nope}' }), 7]));
    expect(refused).toMatchObject({ code: 'invalid_catalog' });
    expect(refused.problems).toMatchObject([{ document: 'ability x' }, { document: 'document 3' }]);
  });

  test('it checks the links of the result', async () => {
    expect(await commit({ batches: [await upload([ability(id('a'))])] })).toMatchObject({ code: 'invalid_catalog' });
    await apply([system(), ability(id('a'))]);
    expect(await commit({ base: 1, removals: ['system:orders'] })).toMatchObject({ code: 'invalid_catalog' });
    expect(await history()).toHaveLength(1);
  });

  test("it takes neither another namespace's batch nor a stale base", async () => {
    expect(await commit({ batches: [await upload([system()], 'elsewhere')] })).toMatchObject({ code: 'not_found' });
    await apply([system()]);
    expect(await commit({ removals: ['system:orders'] })).toMatchObject({ status: 409, code: 'conflict' });
  });
});

describe('beside other publishes', () => {
  test('namespaces that publish at once all succeed, with one commit each', async () => {
    const teams = Array.from({ length: 8 }, (_, at) => `t${at}`);
    const start = admin.requests.length;
    await Promise.all(teams.map((team) => apply([system(), ability(id(team))], { namespace: id(team) })));
    for (const team of teams) expect((await find(team)).entry.namespace).toBe(id(team));
    expect(admin.requests.slice(start).filter(({ rawPath }) => rawPath.endsWith('/commit'))).toHaveLength(8);
  });

  test('two people in one namespace both get their change in', async () => {
    race('before', () => apply([system(), ability(id('theirs'))]));
    expect(await apply([system(), ability(id('ours'))])).toMatchObject({ revision: 2, published: true });
    expect(await history()).toMatchObject([{ abilities: 2 }, { abilities: 1 }]);
  });

  test('an id that another namespace takes at the last moment is refused, with its line', async () => {
    race('before', () => apply([system(), ability(id('a'))], { namespace: 'quick' }));
    const { problems } = await apply([system(), ability(id('a'))]);
    expect(problems).toMatchObject([{ line: 1, message: expect.stringContaining('namespace quick') }]);
    expect(await history()).toEqual([]);
  });

  test('a publish whose reply was lost recognises its revision, even under a later one', async () => {
    race('after, losing the reply', () => apply([system(), ability(id('later'))]));
    expect(await apply([system(), ability(id('a'))])).toMatchObject({ revision: 1, published: true });
    expect(await history()).toHaveLength(2);
  });

  test('a publish that gets no reply at all reads what happened', async () => {
    admin.aws.meddle = async (call, forward) => {
      const answer = await forward();
      return movesHead(call) ? undefined : answer;
    };
    expect(await apply([system(), ability(id('a'))])).toMatchObject({ revision: 1, published: true });
  });

  test('an outage at any write leaves the old catalog whole', async () => {
    const catalog = (name) => [system(), ability(id('a'), { name }), ability(id('b'), { name })];
    await apply(catalog('Old'));
    let allowed = 0;
    for (; ; allowed++) {
      let writes = 0;
      admin.aws.meddle = async (call, forward) => (isWrite(call) && ++writes > allowed ? OUTAGE : forward());
      const result = await apply(catalog(`New ${allowed}`)).catch((error) => error);
      if (result.published) break;
      expect(result.status).toBe(503);
      expect([(await find('a')).ability.name, (await find('b')).ability.name]).toEqual(['Old', 'Old']);
    }
    expect(allowed).toBeGreaterThan(5);
    expect(await history()).toHaveLength(2);
  });
});

describe('rollback', () => {
  const rollback = (revision?: number) => admin.client.rollback({ namespace, revision });
  const publish = (name: string) => apply([system(), ability(id('a'), { name })]);
  const inForce = async () => (await find('a'))?.ability.name;

  test('goes further back each time, and stops at the first revision', async () => {
    for (const name of ['one', 'two', 'three']) await publish(name);
    expect(await rollback()).toMatchObject({ revision: 4, restores: 2, changed: 1 });
    expect(await rollback()).toMatchObject({ revision: 5, restores: 1 });
    expect(await refusal(rollback())).toMatchObject({ code: 'conflict', next: expect.stringContaining('revision 0') });
    expect(await inForce()).toBe('one');
  });

  test('after a new publish returns to what that replaced', async () => {
    for (const name of ['one', 'two']) await publish(name);
    await rollback();
    await publish('three');
    await rollback();
    expect(await inForce()).toBe('one');
  });

  test('goes to a given revision, forwards too, and 0 empties the namespace', async () => {
    for (const name of ['one', 'two']) await publish(name);
    await rollback(0);
    expect(await inForce()).toBeUndefined();
    await rollback(2);
    expect(await inForce()).toBe('two');
    expect(await rollback(2)).toMatchObject({ revision: 4, published: false });
    expect(await refusal(rollback(5))).toMatchObject({ code: 'not_found' });
    const { revisions } = await admin.client.listRevisions({ namespace, before: 4 });
    expect(revisions.map(({ revision }) => revision)).toEqual([3, 2, 1]);
  });

  test('is refused when another namespace has taken an id since', async () => {
    await publish('ours');
    await apply([system()], { prune: true });
    await apply([system(), ability(id('a'), { name: 'theirs' })], { namespace: 'heir' });
    expect((await refusal(rollback())).summary).toContain('namespace heir');
    expect(await inForce()).toBe('theirs');
  });

  test('by two people at once goes back once', async () => {
    for (const name of ['one', 'two', 'three']) await publish(name);
    race('before', rollback);
    expect(await refusal(rollback())).toMatchObject({ code: 'conflict' });
    expect(await inForce()).toBe('two');
  });
});
