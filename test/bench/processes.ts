import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../../lib/local/listen.ts';
import { openWire } from './wire.ts';

export const ROOT = join(import.meta.dirname, '../..');
export const BIN = join(ROOT, 'dist/agent-reach.js');

const children = new Set<ChildProcess>();
const stops: (() => unknown)[] = [];
let scratch: string | undefined;

process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  if (scratch) rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

export function newFolder(): string {
  scratch ??= mkdtempSync(join(tmpdir(), 'reach-bench-'));
  return mkdtempSync(join(scratch, 'part-'));
}

export function atSectionEnd(stop: () => unknown): void {
  stops.push(stop);
}

export async function endSection(): Promise<void> {
  for (const stop of stops.splice(0).reverse()) await stop();
}

/** Node, with none of the user's environment: no proxy, gateway or AWS account can come into it. */
export function node(args: string[], options: SpawnOptions = {}, program = process.execPath): ChildProcess {
  const env = { PATH: process.env.PATH, NODE_ENV: 'production', ...options.env };
  const child = spawn(program, args, { cwd: ROOT, stdio: ['ignore', 'pipe', 'inherit'], ...options, env });
  children.add(child);
  const ended = once(child, 'exit').then(() => children.delete(child));
  atSectionEnd(() => child.kill() && ended);
  return child;
}

export type Server = { pid: number; port: number };

/** Starts a server that cannot say which port it took, so it is given one that was just free. */
export async function serve(program: string, argsFor: (port: string) => string[]): Promise<Server> {
  const { port, stop } = await listen(createServer());
  await stop();
  const child = node(argsFor(String(port)), { stdio: ['ignore', 'ignore', 'inherit'] }, program);
  for (let tries = 0; tries < 600 && child.exitCode === null; tries++) {
    const wire = await openWire(port).catch(() => sleep(50));
    if (!wire) continue;
    wire.close();
    return { pid: child.pid as number, port };
  }
  throw new Error(`${child.spawnargs.slice(0, 2).join(' ')} did not start.`);
}

/** Runs a program of children/, and gives the function that sends it a message and waits for the answer. */
export function helper(name: string, flags: string[], env: NodeJS.ProcessEnv = {}) {
  const program = join(import.meta.dirname, 'children', name);
  const child = node([...flags, program], { env, stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  const waiting = new Map<number, Waiter>();
  let asked = 0;
  child.on('message', ({ id, answer }) => {
    waiting.get(id)?.resolve(answer);
    waiting.delete(id);
  });
  child.on('exit', () => {
    for (const { reject } of waiting.values()) reject(new Error(`${name} has ended.`));
  });
  const ask = <Answer>(question: string, input?: unknown): Promise<Answer> =>
    new Promise((resolve, reject) => {
      waiting.set(++asked, { resolve, reject });
      child.send({ id: asked, question, input });
    });
  return { pid: child.pid as number, ask };
}

type Waiter = { resolve(answer: never): void; reject(error: Error): void };

/** A process and then its children, each with its resident memory in MB. */
export function familyOf(pid: number): { pid: number; mb: number }[] {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss=,comm='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    // A dev that has bundled a custom connector keeps the bundler as a child.
    .filter((line) => !line.endsWith('esbuild'))
    .map((line) => line.trim().split(/\s+/).map(Number));
  const family = [...rows.filter(([own]) => own === pid), ...rows.filter(([, parent]) => parent === pid)];
  return family.map(([own, , kb]) => ({ pid: own, mb: kb / 1024 }));
}
