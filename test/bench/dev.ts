import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { furnish, type Gateway } from './gateway.ts';
import { BIN, familyOf, newFolder, node, ROOT } from './processes.ts';
import type { System } from './system.ts';

const ADMIN_KEY = 'the-admin-key-of-the-bench';
const PROFILES = join(ROOT, '.cache/profiles');

export type Dev = Gateway & {
  adminKey: string;
  pid: number;
  logFile: string;
  /** Under --profile, does `work` once more for the profiles, so that they cost the figures nothing. */
  profile(name: string, work: () => Promise<unknown>): Promise<void>;
  /** Stops it for good, and gives the milliseconds that another takes to start on its data. */
  timeRestart(): Promise<number>;
};

/** The built `agent-reach dev`, as a user runs it, on a new data folder. */
export async function startDev(
  system: System,
  abilities: object[],
  profiling = false,
  flags: string[] = [],
): Promise<Dev> {
  const folder = newFolder();
  const preload = { NODE_OPTIONS: `--import=${import.meta.resolve('./children/profile.mjs')}`, PROFILE_FOLDER: folder };
  const env = { REACH_ADMIN_KEY: ADMIN_KEY, XDG_STATE_HOME: folder, ...(profiling ? preload : {}) };
  async function start(): Promise<{ child: ChildProcess; url: string }> {
    const child = node([BIN, 'dev', '--json', '--port', '0', '--data', join(folder, 'data'), ...flags], { env });
    const [line] = await Promise.race([
      once(createInterface(child.stdout), 'line'),
      once(child, 'close').then(() => []),
    ]);
    const { url } = JSON.parse(line ?? '{}');
    if (!url) throw new Error(`dev did not start. ${line ?? ''}`);
    return { child, url };
  }
  const { child, url } = await start();
  const pid = child.pid as number;

  async function profile(name: string, work: () => Promise<unknown>): Promise<void> {
    if (!profiling) return;
    const pids = familyOf(pid).map((member) => member.pid);
    for (const each of pids) process.kill(each, 'SIGUSR2');
    await work();
    for (const each of pids) process.kill(each, 'SIGUSR2');
    mkdirSync(PROFILES, { recursive: true });
    for (const [at, part] of ['dev', 'dynamodb'].entries()) {
      const written = join(folder, `${pids[at]}.cpuprofile`);
      for (let tries = 0; tries < 600 && !existsSync(written); tries++) await sleep(50);
      const file = join(PROFILES, `${name.replace(/\W+/g, '-')}.${part}.cpuprofile`);
      copyFileSync(written, file);
      rmSync(written);
      console.log(`  wrote ${relative(ROOT, file)}`);
    }
  }

  async function timeRestart(): Promise<number> {
    child.kill();
    await once(child, 'close');
    const began = performance.now();
    (await start()).child.kill();
    return performance.now() - began;
  }

  const logFile = join(folder, 'data/dev.log');
  return {
    ...(await furnish(url, ADMIN_KEY, system, abilities)),
    adminKey: ADMIN_KEY,
    pid,
    logFile,
    profile,
    timeRestart,
  };
}
