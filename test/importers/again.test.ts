import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson } from '../../lib/base/json.ts';
import { parseFile } from '../../lib/catalog/parse.ts';
import { problemsOf, readCatalog } from '../../lib/catalog/read.ts';
import { importDescription } from '../../lib/cli/commands/import.ts';
import { writeYaml } from '../../lib/importers/write.ts';
import { folderWith } from '../catalog/support.ts';
import { cli } from '../cli/support.ts';
import { api, text } from './support.ts';

const operation = (operationId, summary, ...names) => ({
  operationId,
  summary,
  tags: ['Bins'],
  parameters: names.map((name) => ({ name, in: 'query', schema: text })),
});
const [list, add, drop] = [operation('list', 'Lists.'), operation('add', 'Adds.', 'a'), operation('drop', 'Drops.')];
const FIRST = { '/bins': { get: list, post: add, delete: drop } };
const BINS = 'depot.bins.yaml';

function project(files = {}) {
  const out = folderWith(files);
  const read = (name) => readFileSync(join(out, name), 'utf8');
  return {
    read,
    snapshot: () => Object.fromEntries(readdirSync(out).map((name) => [name, read(name)])),
    edit: (name, from, to) => writeFileSync(join(out, name), read(name).replace(from, to)),
    async run(paths, options = {}) {
      const file = join(folderWith({ 'api.json': api(paths) }), 'api.json');
      return (await importDescription(file, { system: 'depot', out, ...options })).data;
    },
    async catalog() {
      const reading = await readCatalog(out, { vars: { url: 'https://stage.example.com' } });
      expect(problemsOf(reading)).toEqual([]);
      return Object.fromEntries(
        reading.sources.map(({ outline, document }) => [outline.id.replace('depot.', ''), document]),
      );
    },
  };
}

test('the same document again changes nothing, nor does a dry run', async () => {
  const { run, snapshot, edit } = project();
  await run(FIRST);
  expect(Object.keys(snapshot()).sort()).toEqual(['.depot.import.json', BINS, 'depot.yaml']);
  const before = snapshot();
  expect(await run(FIRST)).toMatchObject({ added: [], changed: [], removed: [], conflicts: [], files: [] });
  expect((await run({ '/bins': { get: list } }, { dryRun: true })).removed).toHaveLength(2);
  expect(snapshot()).toEqual(before);
  edit(BINS, 'effect: read', 'effect:   read   # mine');
  const edited = snapshot()[BINS];
  await run(FIRST);
  expect(snapshot()[BINS]).toBe(edited);
});

test('an operation that was described by its route alone gains the words of its name, unless it was edited', async () => {
  const { run, edit, catalog } = project();
  const routes = (get?, post?) => ({ '/bins': { get: operation('listBins', get), post: operation('add_bin', post) } });
  await run(routes('GET /bins', 'POST /bins'));
  edit(BINS, 'description: POST /bins', 'description: Mine.');
  await run(routes());
  expect(await catalog()).toMatchObject({
    listBins: { description: 'List Bins (GET /bins)' },
    add_bin: { description: 'Mine.' },
  });
});

test.each(['\n', '\r\n'])('a newer document shows what changed, and keeps edits and comments (%j)', async (end) => {
  const { run, edit, read, catalog } = project();
  await run(FIRST);
  edit(
    BINS,
    'description: Adds.',
    '# Finance asked for this.\napproval: true\ntrigger: [new bin]\ndescription: Adds. # short',
  );
  edit(BINS, /\n/g, end);
  edit('depot.yaml', /base_url: .*/, 'base_url: ${vars.url}');
  const newer = {
    '/bins': { get: list, post: operation('add', 'Adds one.', 'a', 'b'), put: operation('set', 'Sets.') },
  };
  expect(await run(newer)).toMatchObject({
    added: ['ability:depot.set'],
    changed: [
      { key: 'ability:depot.add', fields: ['description', 'action_template.query.b', 'input_schema.properties.b'] },
    ],
    removed: ['ability:depot.drop'],
    conflicts: [],
  });
  const after = await catalog();
  expect(Object.keys(after).sort()).toEqual(['add', 'depot', 'list', 'set']);
  expect(after.add).toMatchObject({ approval: true, trigger: ['new bin'], description: 'Adds one.' });
  expect(after.depot.base_url).toBe('https://stage.example.com');
  expect(read(BINS)).toContain(`# Finance asked for this.${end}approval: true`);
  expect(read(BINS)).toContain('Adds one. # short');
  expect((await run(newer)).files).toEqual([]);
});

test("in a conflict people's version stays, and is named", async () => {
  const { run, edit, catalog } = project();
  await run(FIRST);
  edit(BINS, 'Lists.', 'Lists our bins.');
  edit(BINS, 'effect: write', 'effect: read');
  edit(BINS, 'description: Drops.', 'description: Drops.\napproval: true');
  const { conflicts } = await run({ '/bins': { get: operation('list', 'Lists all.') }, '/crates': { put: add } });
  expect(conflicts.map(({ key, field }) => [key, field])).toEqual([
    ['ability:depot.list', 'description'],
    ['ability:depot.add', 'effect'],
    ['ability:depot.drop', undefined],
  ]);
  expect(await catalog()).toMatchObject({ list: { description: 'Lists our bins.' }, drop: { approval: true } });
});

test('an id outlives its operationId, a renamed ability is updated, and a deleted one stays deleted', async () => {
  const { run, edit, catalog } = project();
  await run(FIRST);
  edit(BINS, 'depot.add', 'depot.create');
  edit(BINS, /---\nability_id: depot.drop.*/s, '');
  await run({
    '/bins': {
      get: operation('listBins', 'Lists.'),
      post: operation('add', 'Adds one.'),
      delete: operation('drop', 'New.'),
    },
  });
  const after = await catalog();
  expect([Object.keys(after).sort(), after.create.description]).toEqual([['create', 'depot', 'list'], 'Adds one.']);
});

test('files that it did not write are never changed, whatever they are called or hold', async () => {
  const files = { [BINS]: '# my notes\n', 'depot.yaml': 'system: depot\nbase_url: https://mine.example.com\n' };
  const { run, snapshot, catalog } = project(files);
  expect((await run(FIRST)).conflicts).toMatchObject([{ key: 'system:depot' }]);
  await run({ '/bins': { get: list } });
  expect(snapshot()).toMatchObject(files);
  expect(Object.keys(await catalog()).sort()).toEqual(['depot', 'list']);
});

test('once every file is deleted, the import starts afresh', async () => {
  const { run, catalog } = project();
  for (const file of (await run(FIRST)).files) rmSync(file);
  await run(FIRST);
  expect(Object.keys(await catalog())).toHaveLength(4);
});

test('the base URL and filters are remembered, and another filter adds', async () => {
  const { run, catalog } = project();
  await run(FIRST, { baseUrl: 'https://test.example.com', method: ['get'] });
  expect((await run(FIRST)).files).toEqual([]);
  expect(await run(FIRST, { method: ['post'] })).toMatchObject({ added: ['ability:depot.add'], removed: [] });
  expect((await catalog()).depot.base_url).toBe('https://test.example.com');
});

test("a document's ${…} stays text", async () => {
  const { run, catalog } = project();
  const summary = 'Costs ${vars.price}, $${vars.tax} or ${params.a}.';
  const parameters = [{ name: 'a', in: 'query', schema: { enum: ['${vars.a}'] } }];
  await run({ '/bins': { get: { ...list, summary, parameters } } });
  const { description, input_schema } = (await catalog()).list;
  expect([description, input_schema.properties.a.enum]).toEqual([summary, ['${vars.a}']]);
});

test('any value is read back as it was written', () => {
  const piece = fc.constantFrom(
    ...'a é : # - , [ { \' " \\ << null No 1 .5 ~ ${x} --- * & ! | > % @ ?'.split(' '),
    ' ',
    '\n',
    '\t',
    '\u0085',
    '\u00a0',
    '\ufeff',
  );
  const word = fc.oneof(
    fc.string({ unit: piece, maxLength: 4 }),
    fc.string({ unit: 'binary' }),
    fc.constant('k'.repeat(1100)),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      word,
      fc.constantFrom(null, true, 1.5, 1e21, -1e-7, 2n ** 63n),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(word, tie('value'), { maxKeys: 3 }),
    ),
  }));
  fc.assert(
    fc.property(value, (given) => {
      const { parsed, problems } = parseFile(writeYaml({ given }), 'a.yaml');
      expect([problems, canonicalJson(parsed[0]?.value)]).toEqual([[], canonicalJson({ given })]);
    }),
    { seed: 6, numRuns: 500 },
  );
});

test('the commands of docs/connect/import.md write a catalog that is valid', async () => {
  const page = readFileSync(new URL('../../docs/connect/import.md', import.meta.url), 'utf8');
  const cwd = folderWith({ 'depot.yaml': api(FIRST), 'notes.txt': 'Call the depot.' });
  const [line] = page.match(/(?<=^agent-reach )import .*/m);
  expect(await cli(line, { cwd })).toMatchObject({ code: 0, out: expect.stringContaining('Imported 3 operations') });
  expect((await cli('validate catalog', { cwd })).out).toContain('3 abilities');
  const refused = await cli('import openapi notes.txt --system depot', { cwd });
  expect(refused).toMatchObject({
    code: 1,
    err: expect.stringContaining('notes.txt cannot be imported: it is no API description'),
  });
});
