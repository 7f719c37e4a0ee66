import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ABILITIES } from '../catalog.ts';
import { startDev } from '../dev.ts';
import type { Section } from '../main.ts';
import { BIN, newFolder, node } from '../processes.ts';
import { atMost, figure, linear, median, NO_TARGET, show, whole } from '../report.ts';

const USAGE = join(import.meta.dirname, '../children/usage.mjs');
const REAL = process.env.REACH_BENCH_OPENAPI ?? '../shared/data/openapi';

type Cost = { ms: number; cpu: number; mb: number };

/** One process that must succeed and print `expected`. */
async function costOf(args: string[], expected: string, env = {}): Promise<Cost> {
  const start = performance.now();
  const child = node(['--import', USAGE, ...args], { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  if (code !== 0 || !out.includes(expected)) throw new Error(`${args.join(' ')} went wrong: ${out}${err}`);
  return { ms: performance.now() - start, ...JSON.parse(err.slice(err.lastIndexOf('\n'))) };
}

async function medianCost(rounds: number, run: () => Promise<Cost>): Promise<Cost> {
  const costs: Cost[] = [];
  while (costs.length < rounds) costs.push(await run());
  const [ms, cpu, mb] = (['ms', 'cpu', 'mb'] as const).map((key) => median(costs.map((cost) => cost[key])));
  return { ms, cpu, mb };
}

/** A read and a write for each resource, whose schema refers to another's. */
function generated(operations: number): string {
  const [paths, schemas] = [{}, {}];
  for (let at = 0; at < operations / 2; at++) {
    const fields = Array.from({ length: 8 }, (_, n) => [
      `field${n}`,
      { type: 'string', description: `Field ${n} of ${at}.` },
    ]);
    const parent = { $ref: `#/components/schemas/Thing${at >> 1}` };
    schemas[`Thing${at}`] = { type: 'object', properties: { ...Object.fromEntries(fields), parent } };
    const content = { 'application/json': { schema: { $ref: `#/components/schemas/Thing${at}` } } };
    const shared = { tags: [`group${Math.floor(at / 20)}`], responses: { 200: { content } } };
    const parameters = [{ name: 'id', in: 'path', schema: { type: 'string' } }];
    paths[`/things${at}/{id}`] = { parameters, get: shared, put: { ...shared, requestBody: { content } } };
  }
  const file = join(newFolder(), `generated-${operations}.json`);
  writeFileSync(file, JSON.stringify({ openapi: '3.0.3', paths, components: { schemas } }));
  return file;
}

/** Importing and publishing, against a process that only reads and parses the same document. */
export const imports: Section = async ({ system, quick }) => {
  const dev = await startDev(system, ABILITIES);
  const rounds = quick ? 1 : 3;
  const sizes = quick ? [50, 500] : [500, 5000];
  const real = ['kubernetes.json', 'stripe-2022.yaml']
    .map((name) => join(REAL, name))
    .filter((file) => existsSync(file));
  const rows: string[][] = [];
  const measured: Record<string, Cost>[] = [];
  for (const [at, file] of [...sizes.map(generated), ...real].entries()) {
    const parser = file.endsWith('.json') ? 'JSON.parse' : 'require("js-yaml").load';
    const script = `console.log(Object.keys(${parser}(fs.readFileSync(process.argv[1], "utf8"))))`;
    const parse = await medianCost(rounds, () => costOf(['-e', script, file], 'paths'));
    let out = '';
    const flags = ['--system', `api${at}`, '--base-url', 'https://api.example.com'];
    const run = (expected: string): Promise<Cost> =>
      costOf([BIN, 'import', 'openapi', file, ...flags, '--out', out], expected);
    const first = await medianCost(rounds, () => {
      out = newFolder();
      return run('skipped 0');
    });
    const again = await run('0 added, 0 changed');
    const env = { REACH_URL: dev.url, REACH_KEY: dev.adminKey };
    const apply = await costOf([BIN, 'apply', out, '--namespace', `api${at}`], 'Published', env);
    measured.push({ import: first, apply });

    const cells = ({ ms, cpu, mb }: Cost): string[] => [whole(ms), whole(cpu), whole(mb), figure(ms / parse.ms)];
    const target = ({ ms }: Cost): string[] => (real.includes(file) ? atMost(ms / parse.ms, 10) : NO_TARGET);
    rows.push(
      [`${file.split(/[/\\]/).at(-1)}: parse`, ...cells(parse), ...NO_TARGET],
      ['  import', ...cells(first), ...target(first)],
      ['  import again', ...cells(again), ...NO_TARGET],
      ['  apply', ...cells(apply), ...target(apply)],
    );
  }
  show(
    "Imports: whole processes, start-up included. apply's CPU and MB are the command's own.",
    ['', 'ms', 'CPU ms', 'MB', 'x parse'],
    rows,
  );

  const growth = (step: string): string[] => {
    const times = measured[1][step].ms / measured[0][step].ms;
    return [`${step}: x time for 10 x the operations`, figure(times), ...linear(times)];
  };
  const peak = Math.max(...measured.flatMap(Object.values).map(({ mb }) => mb));
  show(
    'Imports: growth and memory.',
    ['', ''],
    [growth('import'), growth('apply'), ['most MB', whole(peak), ...atMost(peak, 1000)]],
  );
};
