import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { ABILITIES, manyAbilities, systemAt } from '../catalog.ts';
import { type Command, commandsFor } from '../commands.ts';
import { startDev } from '../dev.ts';
import type { Section } from '../main.ts';
import { BIN, newFolder, node } from '../processes.ts';
import { atMost, figure, linear, median, NO_TARGET, show, whole } from '../report.ts';
import { startStocked } from '../stocked.ts';
import type { System } from '../system.ts';

const at = (url: string, key: string): object => ({ REACH_URL: url, REACH_KEY: key });

/** Milliseconds from start to end of a process that must succeed and print `expected`. */
async function time(args: string[], expected: string, env = {}, input = ''): Promise<number> {
  const start = performance.now();
  const child = node(args, { env, stdio: 'pipe' });
  child.stdin.on('error', () => {}).end(input);
  const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  if (code !== 0 || !out.includes(expected)) throw new Error(`${args.join(' ')} went wrong: ${out}${err}`);
  return performance.now() - start;
}

async function inTurn(rounds: number, runs: (() => Promise<number>)[]): Promise<number[]> {
  const times = runs.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, run] of runs.entries()) times[index].push(await run());
  }
  return times.map(median);
}

/** Each command's time on a gateway of this size, and then that of `dev`'s start on the data that they left. */
async function timesAt(system: System, size: number, rounds: number): Promise<Map<string, number>> {
  const dev = await startStocked(system, size);
  const commands = commandsFor(dev, system.url, size);
  const run =
    ({ args, expected, input }: Command) =>
    () =>
      time([BIN, ...args], expected, at(dev.url, dev.adminKey), input);
  const times = await inTurn(rounds, commands.map(run));
  return new Map([
    ...commands.map(({ name }, index) => [name, times[index]] as const),
    ['dev', await dev.timeRestart()],
  ]);
}

async function showCommands(system: System, quick: boolean, bare: number): Promise<void> {
  const [size, rounds] = quick ? [1, 1] : [10, 3];
  const [usual, large] = [await timesAt(system, size, rounds), await timesAt(system, 10 * size, 1)];
  show(
    `Every command, at sizes ${size} and ${10 * size} of test/bench/stocked.ts and commands.ts.`,
    ['', 'ms', 'x node', 'ms at 10 x', 'growth'],
    [...usual].map(([name, ms]) => {
      const growth = large.get(name) / ms;
      return [name, whole(ms), figure(ms / bare), whole(large.get(name)), figure(growth), ...linear(growth)];
    }),
  );
}

/** The built command line, start-up included. */
export const cli: Section = async ({ system, quick, profile }) => {
  const dev = await startDev(system, ABILITIES, profile);
  const [bare, help, call] = await inTurn(quick ? 3 : 11, [
    () => time(['-e', 'console.log("ready")'], 'ready'),
    () => time([BIN, '--help'], 'Usage:'),
    () => time([BIN, 'call', 'read.log', '--param', 'order_id=SO-1'], 'PAID', at(dev.url, dev.key)),
  ]);

  const [few, many] = quick ? [100, 1000] : [1000, 10_000];
  const file = join(newFolder(), 'catalog.yaml');
  const write = (count: number): string => {
    const documents = [systemAt(system.url), ...manyAbilities(count)];
    writeFileSync(file, documents.map((document) => stringify(document)).join('---\n'));
    return file;
  };
  // Into an empty gateway each time, so that a size does not pay for what the other left.
  const apply = (count: number) => async () => {
    const empty = await startDev(system, []);
    const ms = await time([BIN, 'apply', write(count)], `${count} added`, at(empty.url, empty.adminKey));
    process.kill(empty.pid);
    return ms;
  };
  const [small, large] = await inTurn(1, [apply(few), apply(many)]);

  show(
    'The command line: medians, and one run of each apply. The catalogs are YAML.',
    ['', 'ms', 'ratio'],
    [
      ['bare node', whole(bare), '', ...NO_TARGET],
      ['--help', whole(help), `${figure(help / bare)} x node`, ...atMost(help / bare, 2)],
      ['call', whole(call), `${figure(call / bare)} x node`, ...NO_TARGET],
      [`apply, ${whole(few)} abilities`, whole(small), '', ...NO_TARGET],
      [`apply, ${whole(many)} abilities`, whole(large), `${figure(large / small)} x a tenth`, ...linear(large / small)],
    ],
  );
  await showCommands(system, quick, bare);
  await dev.profile('apply', () => time([BIN, 'apply', write(many)], `${many} added`, at(dev.url, dev.adminKey)));
};
