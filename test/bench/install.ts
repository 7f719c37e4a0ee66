import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './processes.ts';

/** Installs a peer in .cache, outside this package's dependencies, and gives the path of one of its files. */
export function install(name: string, version: string, file: string): string {
  const folder = join(ROOT, `.cache/peers/${name.replace(/\W+/g, '-')}-${version}`);
  const path = join(folder, 'node_modules', name, file);
  // npm writes the lock file last.
  if (existsSync(join(folder, 'package-lock.json')) && existsSync(path)) return path;
  console.log(`Installing ${name} ${version} in ${folder}`);
  mkdirSync(folder, { recursive: true });
  const args = ['install', '--prefix', folder, '--ignore-scripts', '--save-exact', `${name}@${version}`];
  execFileSync('npm', args, { cwd: folder, stdio: ['ignore', 'ignore', 'inherit'] });
  return path;
}
