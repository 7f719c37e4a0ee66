import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';

/** Installs packages that are too heavy to be dependencies, once, and gives their folder. */
export function installApart(...packages: string[]): string {
  const folder = join(import.meta.dirname, '../../.cache', packages.join('+').replaceAll('/', '-'));
  // npm writes the lock file last.
  if (existsSync(join(folder, 'package-lock.json'))) return folder;
  mkdirSync(folder, { recursive: true });
  const args = ['install', '--prefix', folder, '--ignore-scripts', '--no-audit', '--loglevel=error', ...packages];
  execFileSync('npm', args, { cwd: folder, stdio: ['ignore', 'ignore', 'inherit'] });
  return folder;
}
