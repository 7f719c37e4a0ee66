import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { folderWith } from '../catalog/support.ts';
import { jsonOrNothing } from '../support/system.ts';

const BIN = join(import.meta.dirname, '../../dist/agent-reach.js');

/** Starts the built bin. Its state folder is its working folder, so it finds no other test's `dev`. */
export function spawnCli(args, { cwd = folderWith(), env = {} } = {}) {
  const own = { REACH_URL: '', REACH_KEY: '', REACH_ADMIN_KEY: '', XDG_STATE_HOME: join(cwd, '.state') };
  return spawn(process.execPath, [BIN, ...args], { cwd, env: { ...process.env, ...own, ...env } });
}

/** Runs a command to its end. A string is split at spaces. */
export async function cli(line, { input = '', ...options } = {}) {
  const child = spawnCli(typeof line === 'string' ? line.split(' ').filter(Boolean) : line, options);
  child.stdin.on('error', () => {}).end(input);
  const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, out, err, json: jsonOrNothing(out) };
}

/** `cli` against a test gateway, as its admin unless a `key` is given. */
export const cliAt =
  (gateway) =>
  (line, { key = gateway().adminKey, ...options } = {}) =>
    cli(line, { ...options, env: { REACH_URL: gateway().url, REACH_KEY: key } });
