import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { folderWith } from '../catalog/support.ts';
import { pageOf, ROOT } from './pages.ts';

/** A page's blocks in one language. */
export const snippets = (name, language) =>
  Array.from(pageOf(name).matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs')), ([, block]) => block);

/** The first code inside a sentence or a table that starts so. */
export function inline(name, start) {
  const spans = pageOf(name)
    .replace(/```.*?```/gs, '')
    .match(/`[^`]*`/g);
  const found = spans.find((span) => span.startsWith(`\`${start}`));
  if (!found) throw new Error(`The page ${name} no longer has code that starts with ${start}, which a test runs.`);
  return found.slice(1, -1);
}

/** A user's shell in a folder, with the built `agent-reach` on its path. It finds no other test's `dev`. */
export function terminal(files = {}, settings = {}) {
  const [cwd, bin] = [folderWith(files), folderWith()];
  symlinkSync(join(ROOT, 'dist/agent-reach.js'), join(bin, 'agent-reach'));
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(':');
  const env = { PATH, XDG_STATE_HOME: join(bin, 'state'), ...settings };
  const start = (script, more = {}) =>
    spawn('bash', ['-euc', script], { cwd, env: { ...env, ...more }, stdio: ['ignore', 'pipe', 'pipe'] });
  /** What a script prints. Each of its lines must succeed. */
  async function run(script, more = {}) {
    const child = start(script, more);
    const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    expect(code, `${script}\n${out}${err}`).toBe(0);
    return out;
  }
  return { cwd, env, start, run };
}

/** Runs a script that ends in `dev`, on a free port. Gives the way to stop it. */
export async function runDev({ start }, script) {
  const dev = start(script.replace('agent-reach dev', 'exec agent-reach dev --port 0'));
  let errors = '';
  dev.stderr.on('data', (text) => (errors += text));
  const closed = once(dev, 'close');
  const stop = async () => {
    dev.kill();
    await closed;
  };
  onTestFinished(stop);
  for await (const line of createInterface(dev.stdout)) {
    if (!line.includes('is running at')) continue;
    dev.stdout.resume();
    return stop;
  }
  await closed;
  throw new Error(`dev did not start: ${errors}`);
}
