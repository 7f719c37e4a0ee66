import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { respond, useGateway } from '../e2e/support.ts';
import { skip } from '../ledger/support.ts';
import { type Rounds, watchStorage } from '../support/round-trips.ts';
import { startIssuer } from '../support/tokens.ts';

const issuer = await startIssuer();
afterAll(issuer.stop);
const ALONE = { worker: false, sweeper: false, step: false };
const world = useGateway({ ...ALONE, env: issuer.env() });

const rate_limit = { calls_per_minute: 60, global_calls_per_minute: 100 };
const guarded = { quota: { max: 1000, per: 'month' }, checks: [{ ability_id: '@look' }] };
const ABILITIES = {
  pay: {},
  look: { effect: 'read', rate_limit },
  refund: { rate_limit, ...guarded },
};

let storage: Awaited<ReturnType<typeof watchStorage>>;
const watched = () => world.gateway.instance({ ...ALONE, env: storage.env });
const callers = {};
let serial = 0;

async function sceneWith(system: object, fields: object = {}) {
  const secret = `token-${++serial}`;
  const abilities = Object.fromEntries(Object.entries(ABILITIES).map(([id, own]) => [id, { ...own, ...fields[id] }]));
  const scene = await world.scene(abilities, undefined, { auth: { type: 'bearer', secret }, ...system });
  await world.gateway.secret(secret, 'the-token');
  return scene;
}

beforeAll(async () => {
  storage = await watchStorage(world.gateway.env);
  const plain = await sceneWith({});
  const ownLimit = { rate_limit: { calls_per_minute: 60 } };
  const limited = await sceneWith({ rate_limit: { calls_per_minute: 100 } }, { look: ownLimit, refund: ownLimit });
  const tagged = await sceneWith({ tags: ['outside'] });
  const applies_to = `ability.system == '${tagged.name}'`;
  await world.gateway.apply([
    { group: 'staff', members: { claims: { team: 'staff' } }, grants: ['ability:*'], writes: true },
    { policy: 'small', applies_to, deny: [{ when: 'has(params.secret)' }] },
    { policy: 'busy', applies_to: `${applies_to} && ability.effect == 'read'`, rate_limit: { calls_per_minute: 100 } },
  ]);
  const exp = Date.now() / 1000 + 86_400;
  const token = { key: await issuer.sign({ sub: 'mei', team: 'staff', exp }) };
  Object.assign(callers, {
    'a key, over REST': { scene: plain, pauseMs: 6000 },
    'a key for a user, as an MCP tool': { scene: plain, mcp: true, headers: { 'reach-user': 'mei' } },
    'a token in a group, under a policy, with tags': { scene: tagged, isCovered: true, ...token },
    'a key with a small limit, and one on the system that the check asks too': {
      scene: limited,
      key: await limited.newKey({ calls_per_minute: 60 }),
      limitsAll: true,
    },
  });
  return storage.stop;
});

async function call({ scene, mcp, key = scene.key, headers }, via, short: string, fields: object) {
  const params = { n: ++serial };
  const message = { name: scene.id(short).replace('.', '_'), arguments: params, _meta: fields };
  const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: message };
  const answer = mcp
    ? await via.request('POST', '/mcp', { key, headers, body })
    : await scene.call(short, params, { key, headers, via, ...fields });
  expect(answer.text).toMatch(/succeeded/);
}

/** A busy machine can make a count too high, so one that is gets tried again with more patience. */
async function roundsOf(most: number, prepare: () => Promise<() => Promise<void>>): Promise<Rounds> {
  let rounds: Rounds = [];
  for (const quietMs of [4, 30, 150, 500]) {
    rounds = await storage.roundsOf(quietMs, await prepare());
    if (rounds.length <= most) break;
  }
  return rounds;
}

const keyed = () => ({ idempotency_key: randomUUID() });
const inTask = () => ({ task_id: randomUUID() });
const toNextMinute = () => 60_000 - (Date.now() % 60_000);

describe.each([
  'a key, over REST',
  'a key for a user, as an MCP tool',
  'a token in a group, under a policy, with tags',
  'a key with a small limit, and one on the system that the check asks too',
])('storage round trips in a row, for %s', (name) => {
  let via: Awaited<ReturnType<typeof watched>>;
  beforeAll(async () => {
    via = await watched();
  });

  test('each kind of call keeps to its count, and a pause of any length adds one', async () => {
    const caller = callers[name];
    const kinds = [
      ['pay', keyed, caller.limitsAll ? 3 : 2],
      ['pay', () => ({}), 3],
      ['look', inTask, 2],
      ['refund', inTask, 4],
    ] as const;
    for (const [short, fields, warm] of kinds) {
      for (const pauseMs of [0, caller.pauseMs ?? 600_000]) {
        const most = warm + Number(pauseMs > 0);
        const rounds = await roundsOf(most, async () => {
          if (pauseMs === 0) {
            skip(toNextMinute() + 4000);
            await call(caller, via, short, fields());
          }
          skip(pauseMs);
          return () => call(caller, via, short, fields());
        });
        expect.soft(rounds.length, `${short} after ${pauseMs} ms: ${rounds.join(' > ')}`).toBeLessThanOrEqual(most);
      }
    }
  });

  test("an instance's first write takes five, or six under a policy or a small limit", async () => {
    const caller = callers[name];
    const most = caller.limitsAll || caller.isCovered ? 6 : 5;
    const rounds = await roundsOf(most, async () => {
      const fresh = await watched();
      return () => call(caller, fresh, 'pay', keyed());
    });
    expect(rounds.length, rounds.join(' > ')).toBeLessThanOrEqual(most);
  });
});

test.each([
  ['has left the duplicate window', 200, 660_000],
  ['has failed', 400, 4000],
])('a keyless write whose twin %s takes five', async (_, status, pauseMs) => {
  const { call, sent } = await world.scene({ pay: {} }, (_request, response) => respond(response, status));
  const via = await watched();
  const rounds = await roundsOf(5, async () => {
    const params = { n: ++serial };
    await call('pay', params, { via });
    skip(toNextMinute() + pauseMs);
    await call('pay', { n: ++serial }, { via });
    return async () => {
      await call('pay', params, { via });
      expect(sent('pay').filter(({ body }) => body.n === params.n)).toHaveLength(2);
    };
  });
  expect(rounds.length, rounds.join(' > ')).toBeLessThanOrEqual(5);
});
