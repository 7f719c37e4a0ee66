import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { formatProblem } from '../../lib/catalog/problem.ts';
import { problemsOf, readCatalog, readCatalogText } from '../../lib/catalog/read.ts';
import { LIMITS } from '../../lib/contract/limits.ts';
import { ability, documentOf, folderWith, messagesOf, read, system } from './support.ts';

const SYSTEM = 'system: orders\nbase_url: https://orders.example.com\n';
const ABILITY = `ability_id: order.get
description: |
  查询订单
  second line
effect: read
action_template:
  system: orders
  method: POST
`;
const keysOf = ({ sources }) => sources.map(({ outline }) => outline.key);

describe('files', () => {
  test('a folder is read recursively, without hidden folders, node_modules, the vars or the editor schema', async () => {
    const folder = folderWith({
      'a.yml': SYSTEM,
      'deep/er/b.YAML': ABILITY,
      'c.json': [ability({ ability_id: 'from.json' })],
      'empty.yaml': '# nothing yet\n',
      'notes.md': 'x: [',
      '.agent-reach/dev.json': '{}',
      'node_modules/x/package.json': '{}',
      'agent-reach.schema.json': '{}',
      'vars.yaml': 'a: 1',
    });
    symlinkSync(folder, join(folder, 'loop'));
    const reading = await readCatalog(folder, { varsFile: join(folder, 'vars.yaml') });
    expect(problemsOf(reading)).toEqual([]);
    expect(keysOf(reading)).toEqual(['system:orders', 'ability:from.json', 'ability:order.get']);
  });

  test.each([
    ['a missing path', {}, 'absent', 'there is no such file or folder'],
    ['an empty folder', {}, '.', 'there is no ability or system here'],
    ['files with no documents', { 'a.yaml': '---\n---\n', 'b.json': '[]', 'c.json': '' }, '.', 'no ability or system'],
    ['another encoding', { 'a.yaml': Buffer.from(`\uFEFF${SYSTEM}`, 'utf16le') }, '.', 'save it as UTF-8'],
  ])('%s is an error', async (_, files, path, message) => {
    const { problems } = await readCatalog(join(folderWith(files), path));
    expect(problems.map(formatProblem)).toEqual([expect.stringContaining(message)]);
  });

  test('a duplicate names both places', async () => {
    const folder = folderWith({ 'a.yaml': `${SYSTEM}---\n${ABILITY}`, 'b.yaml': `\n${ABILITY}` });
    expect(problemsOf(await readCatalog(folder)).map(formatProblem)).toEqual([
      `${folder}/b.yaml:2:1: ability order.get: this is a duplicate; it is already defined at ${folder}/a.yaml:4`,
    ]);
  });
});

describe('YAML and JSON', () => {
  const clean = `${SYSTEM}---\n${ABILITY}`;
  test.each([
    ['a BOM', `\uFEFF${clean}`],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['empty documents', `---\n# note\n---\n${clean}---\n\n`],
    ['a list', [SYSTEM, ABILITY].map((text) => `- ${text.replaceAll('\n', '\n  ')}`).join('\n')],
  ])('%s changes nothing', async (_, text) => {
    const versions = async (given) => (await read(given)).sources.map(({ outline }) => outline.version);
    expect(await versions(text)).toEqual(await versions(clean));
    expect(await versions(text)).toHaveLength(2);
  });

  test('large integers, odd keys and a version keep what was written', async () => {
    const body = '{"id": 12345678901234567890, "__proto__": {"constructor": 1}, "200": true}';
    const json = `{"ability_id": "a", "description": "d", "effect": "read", "version": VERSION,
      "action_template": {"system": "s", "method": "POST", "body": ${body}}}`;
    for (const file of ['c.json', 'c.yaml']) {
      for (const version of ['1.0', '1.10', '"1.10"']) {
        const { document } = (await readCatalogText(json.replace('VERSION', version), file)).sources[0];
        expect(document.version).toBe(version.replaceAll('"', ''));
        expect(Object.entries(document.action_template.body)).toEqual([
          ['200', true],
          ['id', 12345678901234567890n],
          ['__proto__', { constructor: 1 }],
        ]);
      }
    }
  });

  test('anchors and merge keys work, for any number of abilities', async () => {
    const first =
      '- &base { ability_id: a, description: d, effect: read, action_template: { system: s, method: GET } }';
    const rest = Array.from({ length: 300 }, (_, at) => `- { ability_id: a${at}, <<: *base, description: own }`);
    expect(await documentOf([first, ...rest].join('\n'))).toMatchObject({
      ability_id: 'a299',
      description: 'own',
      effect: 'read',
    });
  });

  test.each([
    ['evidence: { a: ${response.status} }', 'a value with ${…} needs quotes, such as "${response.status}"'],
    ['trigger: [${vars.a}]', 'needs quotes'],
    ['\tpath: /a', 'tabs for indentation; use spaces'],
    ['effect: write', 'the key effect is given twice'],
    ['summary: Status: done', 'put the whole value in quotes'],
    ['summary: Refund #${output.id} is done', 'start of a comment'],
    ['approval: !params.small', 'leading "!"'],
    ['name: "\\d"', 'use single quotes'],
    ['input: { a: { type: string, desc: Short, in words } }', 'text with a comma needs quotes'],
    ['evidence: { zip: 01234 }', '01234 would lose its leading zero'],
    ['evidence: { a: .inf }', 'not a finite number'],
    ['evidence: *absent', 'has no anchor'],
    ['evidence: &a { self: *a }', 'has no anchor'],
    ['name:\u00a0Order', 'no-break space'],
    ['name：订单', 'full-width colon'],
    ['<<: 5', '<< takes a mapping'],
  ])('%s is refused on its line, with the fix', async (line, message) => {
    expect(problemsOf(await read(`${clean}${line}\n`))).toMatchObject([
      { file: 'c.yaml', line: 12, message: expect.stringContaining(message) },
    ]);
  });

  test.each([
    ['{\n "system": "a",\n}', 3, 'no comma after the last item'],
    ['// orders\n{}', 1, 'no comments'],
    ['{\n\t"system": "a",\n\t"system": "b"\n}', 3, 'given twice'],
    ['[{\n "system": "a",\n "base_ur": "x"\n}]', 3, 'did you mean base_url?'],
  ])('JSON has lines too: %j', async (text, line, message) => {
    expect((await readCatalogText(text, 'c.json')).problems).toMatchObject([
      { line, message: expect.stringContaining(message) },
    ]);
  });
});

test('every kind of error comes at once, in order, and none follows from another', async () => {
  const text = `system: orders
base_url: nowhere
---
ability_id: refund.create
descripton: Refunds.
effect: write
input:
  amount: { type: number, required: true, min: 5, max: 1 }
deny: [{ when: params.amont > 5 }]
undo: { ability_id: refund.cancle }
checks: [{ ability_id: unparsed }]
action_template: { system: orders, method: POST }
---
ability_id: refund.cancel
description: Cancels.
effect: write
action_template: { system: ordres, method: POST }
---
ability_id: unparsed
description: a: b
`;
  expect(problemsOf(await read(text)).map(({ line, message }) => [line, message])).toEqual([
    [2, expect.stringContaining('base_url must be an http or https URL')],
    [5, 'descripton is not a known key; did you mean description?'],
    [8, expect.stringContaining('input.amount.min')],
    [9, 'deny[0].when uses params.amont, which is not a declared param; did you mean params.amount?'],
    [10, expect.stringContaining('did you mean refund.cancel?')],
    [17, expect.stringContaining('did you mean orders?')],
    [20, expect.stringContaining('in quotes')],
  ]);
});

describe('limits', () => {
  test('aliases that multiply are refused before they are expanded', async () => {
    const levels = Array.from({ length: 20 }, (_, at) => `  l${at + 1}: &l${at + 1} [${`*l${at}, `.repeat(10)}]`);
    const text = `${ABILITY}evidence:\n  l0: &l0 [x]\n${levels.join('\n')}`;
    expect(await messagesOf(text)).toEqual([expect.stringContaining('aliases expand to too much')]);
  });

  test.each([70, 20_000])('nesting of %i levels is refused', async (levels) => {
    const text = `{"ability_id": "a", "output": ${'['.repeat(levels)}${']'.repeat(levels)}}`;
    for (const file of ['c.json', 'c.yaml']) {
      expect((await readCatalogText(text, file)).problems).toMatchObject([
        { message: expect.stringContaining('nested more than 64 levels') },
      ]);
    }
  });

  test('a document or a catalog that is too large is refused', async () => {
    expect(await messagesOf([system(), ability({ output: 'x'.repeat(LIMITS.documentBytes) })])).toEqual([
      expect.stringContaining(`the limit is ${LIMITS.documentBytes}`),
    ]);
    const many = Array.from({ length: LIMITS.abilities + 1 }, (_, at) => ({ ability_id: `a${at}` }));
    expect(await messagesOf(many)).toEqual(['the catalog has more than 20000 abilities, which is the limit']);
  });
});
