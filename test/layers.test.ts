import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

function lint(file: string, code: string) {
  const cwd = mkdtempSync(join(tmpdir(), 'reach-layers-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const name of ['biome.json', '.gitignore']) copyFileSync(name, join(cwd, name));
  mkdirSync(dirname(join(cwd, file)), { recursive: true });
  writeFileSync(join(cwd, file), code);
  const biome = resolve('node_modules/@biomejs/biome/bin/biome');
  return spawnSync(process.execPath, [biome, 'lint', file], { cwd, encoding: 'utf8' });
}

test.each([
  ['lib/contract/a.ts', "export * from '../aws/table.ts';"],
  ['lib/catalog/params/a.ts', "export * from '../../aws/table.ts';"],
  ['lib/registry/a.ts', "export type { A } from '../ledger/a.ts';"],
  ['lib/api/admin/a.ts', "await import('../../../functions/admin/create.ts');"],
  ['functions/gateway/a.ts', "import '../../lib/local/dev.ts';"],
  ['lib/local/a.ts', "import '../cli/publish.ts';"],
])('the linter stops %s from doing %s', (file, code) => {
  const { status, stderr } = lint(file, code);
  expect(stderr).toContain('noRestrictedImports');
  expect(status).toBe(1);
});

test('a layer may use its own files, earlier layers and packages', () => {
  const code = "import '../a.ts';\nimport '../../contract/json.ts';\nimport 'some-package/client/a.js';\n";
  expect(lint('lib/catalog/params/b.ts', code).status).toBe(0);
});

test('every folder of lib has a place in the order', () => {
  const config = readFileSync('biome.json', 'utf8');
  const folders = readdirSync('lib', { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(folders.map(({ name }) => name).filter((name) => !config.includes(`/${name}/**`))).toEqual([]);
});
