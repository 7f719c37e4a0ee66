import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { cliAt } from '../cli/support.ts';
import { askEveryday, shareIn } from '../discovery/everyday/ask.ts';
import { useGateway } from '../e2e/support.ts';
import { startGitea } from './server.ts';

const world = useGateway();
const owner = 'tester';
const cwd = mkdtempSync(join(tmpdir(), 'agent-reach-'));
let gitea: Awaited<ReturnType<typeof startGitea>>;
let imported: { abilities: number; skipped: unknown[]; secrets: string[]; warnings: string[] };
let key: string;
let repos = 0;

beforeAll(async () => {
  gitea = await startGitea(owner);
  const run = cliAt(() => world.gateway);
  const source = `${gitea.url}/swagger.v1.json`;
  imported = (await run(`import openapi ${source} --system gitea --private-network --json`, { cwd })).json;
  expect(await run('apply catalog', { cwd })).toMatchObject({ code: 0 });
  await world.gateway.secret(imported.secrets[0], `token ${gitea.token}`);
  key = await world.gateway.key({ grants: ['ability:gitea.*'], writes: true });
});
afterAll(async () => {
  await gitea?.stop();
  rmSync(cwd, { recursive: true, force: true });
});

/** A new repository, with calls that are about it. */
async function newRepo() {
  const repo = `repo${++repos}`;
  await gitea.api('POST', '/user/repos', { name: repo, private: true });
  const call = async (name, params = {}) => {
    const body = { ability_id: `gitea.${name}`, params: { owner, repo, ...params } };
    return (await world.gateway.request('POST', '/v1/reach', { key, body })).body;
  };
  return { repo, call, api: (method, path, body?) => gitea.api(method, `/repos/${owner}/${repo}${path}`, body) };
}

test('every operation of its description is imported, and the form of its token is pointed out', async () => {
  const { paths } = await (await fetch(`${gitea.url}/swagger.v1.json`)).json();
  expect(imported).toMatchObject({ abilities: Object.values(paths).flatMap(Object.keys).length, skipped: [] });
  expect(imported.warnings).toEqual([expect.stringContaining('prepended with "token"')]);
});

test('everyday words find its operations', async () => {
  const tuned = await askEveryday(world.gateway, key, 'tuning', 'gitea');
  const heldOut = await askEveryday(world.gateway, key, 'held-out', 'gitea');
  expect(tuned).toContainEqual({ q: 'open an issue', place: 1 });
  expect(tuned).toContainEqual({ q: 'close an issue', place: 1 });
  expect(shareIn(tuned, 5)).toBeGreaterThanOrEqual(94);
  expect(shareIn(heldOut, 5)).toBeGreaterThanOrEqual(85);
});

test('a list says that it is a part until its last page, and paginate reads all of it', async () => {
  const { repo, call, api } = await newRepo();
  const names = ['a', 'b', 'c', 'd', 'e'];
  for (const name of names) await api('POST', '/labels', { name, color: '#ffffff' });
  for (const title of names) await api('POST', '/issues', { title });
  for (const list of ['issueListIssues', 'issueListLabels']) {
    const pages = await Promise.all([1, 2, 3].map((page) => call(list, { page, limit: 2 })));
    expect(
      pages.map(({ output, more }) => [output.length, Boolean(more)]),
      list,
    ).toEqual([
      [2, true],
      [2, true],
      [1, false],
    ]);
  }

  const action_template = { system: 'gitea', method: 'GET', path: `/repos/${owner}/${repo}/issues?limit=2` };
  await world.gateway.apply([
    {
      ability_id: 'gitea.titles',
      description: 'Lists titles.',
      effect: 'read',
      input_schema: { type: 'object' },
      action_template,
      paginate: { items: 'response.body' },
      output: '${response.body.map(issue, issue.title)}',
    },
  ]);
  expect((await call('titles')).output.sort()).toEqual(names);
});

test('an issue is created with an attachment, whose bytes come back whole', async () => {
  const { call } = await newRepo();
  const issue = await call('issueCreateIssue', { body: { title: '打印机 is "on fire"' } });
  expect(issue).toMatchObject({ status: 'succeeded', output: { number: 1, title: '打印机 is "on fire"' } });
  const bytes = Buffer.from(Array.from({ length: 256 }, (_, at) => at));
  const attachment = { filename: '照片 1.png', content_type: 'image/png', base64: bytes.toString('base64') };
  const added = await call('issueCreateIssueAttachment', { index: 1, body: { attachment } });
  expect(added).toMatchObject({ status: 'succeeded', output: { name: '照片 1.png', size: 256 } });
  const headers = { authorization: `token ${gitea.token}` };
  expect(Buffer.from(await (await fetch(added.output.browser_download_url, { headers })).arrayBuffer())).toEqual(bytes);
});

test('an edit that Gitea half applies and then refuses is unknown, and one that it refuses whole has failed', async () => {
  const { repo, call, api } = await newRepo();
  for (const title of ['Blocked', 'Blocker']) await api('POST', '/issues', { title });
  await api('POST', '/issues/1/dependencies', { owner, repo, index: 2 });
  const body = { title: 'Renamed', state: 'closed' };
  const edit = await call('issueEditIssue', { index: 1, body });
  expect(await api('GET', '/issues/1')).toMatchObject({ title: 'Renamed', state: 'open' });
  expect(edit).toMatchObject({ status: 'unknown', summary: expect.stringContaining('open dependencies') });
  expect((await call('issueEditIssue', { index: 9, body })).status).toBe('failed');
});

test.each(['json', 'form'])('its signed webhook, as %s, meets a pause and then runs once', async (content_type) => {
  const { repo, api } = await newRepo();
  const [ability_id, secret] = [`greet.${repo}`, crypto.randomUUID()];
  await world.gateway.apply([
    {
      ability_id,
      description: 'Greets a new issue.',
      effect: 'write',
      input: { index: { type: 'integer', required: true } },
      event: {
        as: repo,
        signature: { type: 'hmac', secret: repo, header: 'X-Gitea-Signature' },
        id: '${event.body.issue.id}',
        when: "event.body.action == 'opened' && !has(event.body.comment)",
        params: { index: '${event.body.issue.number}' },
      },
      action_template: {
        system: 'gitea',
        method: 'POST',
        path: `/repos/${owner}/${repo}/issues/\${params.index}/comments`,
        body: { body: 'Thanks!' },
      },
    },
  ]);
  await world.gateway.secret(repo, secret);
  await world.gateway.key({ name: repo, grants: [`event:${ability_id}`, `ability:${ability_id}`] });
  const config = { url: `${world.gateway.url}/v1/events/${ability_id}`, content_type, secret };
  await api('POST', '/hooks', { type: 'gitea', active: true, events: ['issues'], config });

  const { client } = world.gateway;
  const statuses = async () => (await client.listActions({ ability: ability_id })).actions.map(({ status }) => status);
  await client.pause({ ability: ability_id });
  await api('POST', '/issues', { title: '50% off & 半价' });
  await expect.poll(statuses).toEqual(['queued']);
  await client.resume({ ability: ability_id });
  await expect.poll(statuses).toEqual(['succeeded']);
  expect(await api('GET', '/issues/1/comments')).toMatchObject([{ body: 'Thanks!' }]);
});
