import { execFile, execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { startServices } from './support/services.ts';

const folder = mkdtempSync(join(tmpdir(), 'reach-package-'));
afterAll(() => rmSync(folder, { recursive: true }));

const node = (args: string[], cwd = folder) => execFileSync(process.execPath, args, { cwd, encoding: 'utf8' });

test('the bin runs under plain node, from any folder and through a symlink', () => {
  const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));
  symlinkSync(resolve(bin['agent-reach']), join(folder, 'agent-reach'));
  expect(node(['agent-reach', '--help'])).toContain('Usage: agent-reach');
});

test('the entries give the construct, and the client without loading the CDK', () => {
  const script = `
    const loadedCdk = () => Object.keys(require.cache).some((path) => path.includes('aws-cdk-lib'));
    console.log(typeof require('agent-reach/client').createClient, loadedCdk());
    console.log(typeof require('agent-reach').AgentReach, loadedCdk());`;
  expect(node(['--input-type=commonjs', '-e', script], '.')).toBe('function false\nfunction true\n');
});

test("no function's bundle holds a model provider's library", () => {
  const holds = (folder: string) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' }).some(
      (file) => file.endsWith('js') && readFileSync(join(folder, file), 'utf8').includes('node_modules/@ai-sdk/'),
    );
  expect([holds('dist/chunks'), holds('dist/functions')]).toEqual([true, false]);
});

/** The code of these files, and of the chunks that `imports` finds in them. dist/ may also hold an earlier build's. */
function codeFrom(entries: string[], imports: RegExp): string[] {
  const files = new Set(entries);
  const code: string[] = [];
  for (const file of files) {
    // The console's files import each other too, but are only text inside a chunk.
    if (!existsSync(file)) continue;
    code.push(readFileSync(file, 'utf8'));
    for (const [, path] of code.at(-1).matchAll(imports)) files.add(join(dirname(file), path));
  }
  return code;
}

test('the bill of materials has every bundled package, with its version, licence and place', () => {
  const { components } = JSON.parse(readFileSync('dist/sbom.cdx.json', 'utf8'));
  const expectListed = (folder: string, location: string) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const purl = `pkg:npm/${name.replace('@', '%40')}@${version}`;
    expect(
      components.find((component) => component.purl === purl),
      purl,
    ).toMatchObject({
      name,
      version,
      licenses: [{ expression: license }],
      evidence: { occurrences: expect.arrayContaining([{ location }]) },
    });
  };
  const seen = new Set<string>();
  for (const place of ['dist', ...readdirSync('dist/functions').map((name) => `dist/functions/${name}`)]) {
    const entries = readdirSync(place).flatMap((name) => (name.endsWith('js') ? join(place, name) : []));
    const code = codeFrom(entries, /(?:from |import[ (])"(\.[^"]+-[A-Z\d]{8}\.m?js)"/g).join('\n');
    // The bundler puts each source's path above its code.
    for (const folder of new Set(code.match(/(?<=^\/\/ )(?:node_modules\/(?:@[^/]+\/)?[^/]+\/)+/gm))) {
      expectListed(folder, place);
      seen.add(folder);
    }
  }
  expect(seen.size).toBeGreaterThan(100);
  // The console is minified, which leaves no paths.
  for (const name of ['preact', 'oauth4webapi']) expectListed(`node_modules/${name}`, 'dist/console.js');
});

test("the gateway's start loads few files, and of undici only its core", () => {
  const code = codeFrom(['dist/functions/gateway/index.mjs'], /(?:from|^import) "(\.[^"]+)"/gm);
  expect(code.length).toBeLessThanOrEqual(4);
  const parts = ['core/request.js', 'web/fetch/index.js', 'web/websocket/', 'mock/', 'global.js'];
  expect(parts.filter((part) => code.join().includes(`// node_modules/undici/lib/${part}`))).toEqual([parts[0]]);
});

test("the gateway's start loads none of Node's modules that a call does not need", async () => {
  const entry = 'dist/functions/gateway/index.mjs';
  const script = `await import('./${entry}'); console.log(process.moduleLoadList.join('\\n'))`;
  const services = await startServices();
  onTestFinished(services.stop);
  const options = { env: { ...process.env, ...services.env } };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], options);
  expect(stdout).toMatch(/^NativeModule net$/m);
  expect(stdout).not.toMatch(/^NativeModule (http2|https|stream\/web)$/m);
});

test("each function's bundle works away from node_modules", async () => {
  const services = await startServices();
  onTestFinished(services.stop);
  cpSync('dist/functions', join(folder, 'functions'), { recursive: true });
  const get = (rawPath: string) => ({
    rawPath,
    rawQueryString: '',
    headers: { authorization: `Bearer ${services.adminKey}` },
    requestContext: { requestId: 'r', http: { method: 'GET' } },
  });
  const invoke = async (name: string, event: object) => {
    const script = `
      const { handler } = await import('./functions/${name}/index.mjs');
      const result = await handler(${JSON.stringify(event)}, { getRemainingTimeInMillis: () => 25_000 });
      console.log(JSON.stringify(result ?? null));`;
    const options = { cwd: folder, env: { ...process.env, ...services.env } };
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], options);
    expect(stdout).not.toContain('"error"');
    return JSON.parse(stdout.trim().split('\n').at(-1));
  };
  expect(await invoke('gateway', get('/v1/me'))).toMatchObject({ statusCode: 200 });
  expect(await invoke('admin', get('/v1/admin/keys'))).toMatchObject({ statusCode: 200, body: '{"keys":[]}' });
  const Records = [
    { messageId: 'm', receiptHandle: 'r', body: 'act_none', attributes: { ApproximateReceiveCount: '1' } },
  ];
  expect(await invoke('worker', { Records })).toEqual({ batchItemFailures: [] });
  await invoke('sweeper', {});
  expect(await invoke('admin', { source: 'aws.events' })).toEqual({ created: 0, removed: 0 });
  expect(await invoke('step', { id: 'act_none', run: 1, op: 'finish', token: 'dead' })).toBeNull();
});
