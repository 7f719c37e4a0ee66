import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Validator } from '@cfworker/json-schema';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { folderWith } from '../catalog/support.ts';
import { cli } from './support.ts';

const BAD = { 'c.yaml': 'system: orders\nbase_ur: https://a.example.com\nprivate_network: maybe\n' };

test('init writes a starter that validates and fits the editor schema, and never overwrites', async () => {
  const cwd = folderWith();
  expect((await cli('init', { cwd })).code).toBe(0);
  expect(await cli('validate catalog', { cwd })).toMatchObject({
    code: 0,
    out: 'Valid: 2 abilities and 1 system.\n',
    err: '',
  });

  const starter = readFileSync(join(cwd, 'catalog/orders.yaml'), 'utf8');
  const schema = JSON.parse(readFileSync(join(cwd, 'catalog', /\$schema=(.*)/.exec(starter)[1]), 'utf8'));
  expect((await cli('schema')).json).toEqual(schema);
  const verdicts = parseAllDocuments(starter).map(
    (document) => new Validator(schema, '7').validate(document.toJS()).valid,
  );
  expect(verdicts).toEqual([true, true, true]);

  const taken = folderWith({ 'orders.yaml': 'mine' });
  expect(await cli('init .', { cwd: taken })).toMatchObject({
    code: 1,
    err: expect.stringContaining('already exists'),
  });
  expect(readFileSync(join(taken, 'orders.yaml'), 'utf8')).toBe('mine');
});

test('validate gives every problem with its file and line, as text or JSON', async () => {
  const cwd = folderWith(BAD);
  expect(await cli('validate .', { cwd })).toMatchObject({
    code: 1,
    err: `c.yaml:2:1: system orders: base_ur is not a known key; did you mean base_url?
c.yaml:3:1: system orders: private_network must be true or false, not "maybe"
The catalog has 2 problems.
`,
  });
  for (const line of ['--json validate .', 'validate --json .', 'validate . --json']) {
    expect(await cli(line, { cwd })).toMatchObject({
      code: 1,
      err: '',
      json: { valid: false, problems: [{ file: 'c.yaml', line: 2 }, { line: 3 }] },
    });
  }
});

test('apply shows the problems of a catalog even with no gateway', async () => {
  expect((await cli('apply .', { cwd: folderWith(BAD) })).err).toContain('did you mean base_url?');
});

test.each([
  ['valdate', 2, 'Did you mean validate?'],
  ['', 2, 'a command is needed'],
  ['validate', 2, "missing required argument 'path'"],
  ['dev --port eighty', 2, 'whole number'],
  ['dev --vars v.yaml', 2, '--vars needs --catalog'],
  ['actions --since yesterday', 2, 'a duration such as 2h'],
  ['actions cancel --yes', 2, 'either action ids, or filters'],
  ['actions cancel --system= --yes', 2, '--system is empty'],
  ['actions undo --since 1h', 2, '--ability'],
  ['resume', 2, 'exactly one of'],
  ['abilities', 1, 'No gateway was found'],
])('"%s" fails with JSON on standard output', async (line, code, summary) => {
  expect(await cli(`${line} --json`)).toMatchObject({ code, json: { summary: expect.stringContaining(summary) } });
});

test.each(['', 'call', 'keys create', 'actions', 'actions resolve'])('"%s --help" has examples', async (command) => {
  expect(await cli(`${command} --help`)).toMatchObject({ code: 0, out: expect.stringContaining('Examples:') });
});
