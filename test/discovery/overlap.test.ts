import { expect, test } from 'vitest';
import { readCatalogText } from '../../lib/catalog/read.ts';
import { overlapWarnings } from '../../lib/cli/overlaps.ts';
import { findOverlaps } from '../../lib/discovery/overlap.ts';
import { ability } from './support.ts';

const THING = 'a namespaced horizontal pod autoscaler configuration object in the regional staging cluster';

test.each([
  ['different verbs', `Create ${THING}`, `Delete ${THING}`, {}, {}, 0],
  ['a read and a write', `Get ${THING}`, `Delete ${THING}`, { effect: 'read' }, { effect: 'write' }, 0],
  ['imports that differ', `Read ${THING}`, `Read status of ${THING}`, { source: 'GET /a' }, { source: 'GET /b' }, 0],
  ['imports that do not', `Read ${THING}`, `Reads ${THING}.`, { source: 'GET /a' }, { source: 'GET /b' }, 1],
  ['a rewording', `Fetch ${THING}`, `Get ${THING} quickly`, {}, {}, 1],
])('overlap of %s', (_, first, second, a, b, found) => {
  expect(findOverlaps([ability('a', first, a), ability('b', second, b)])).toHaveLength(found);
});

test('a group gets one warning at its place, the largest first, and ten are shown', async () => {
  const groups = [...Array.from({ length: 24 }, (_, at) => at >> 1), 11, 11];
  const text = groups.map((group, at) => JSON.stringify(ability(`a${at}`, `Opens door ${group}`))).join('\n---\n');
  const warnings = overlapWarnings((await readCatalogText(text, 'c.yaml')).sources);
  expect(warnings).toHaveLength(11);
  expect(warnings[0]).toMatch(/^c\.yaml:47:\d+: a23 overlaps with a22 and 2 more:/);
  expect(warnings[10]).toBe('Not shown: 2 more groups of abilities that overlap.');
});
