import { expect, test } from 'vitest';
import { parseFile } from '../../lib/catalog/parse.ts';

test('a place is found in any document of a file, however the documents are set apart', () => {
  const text = '# top\n\n  a: 1\n  k: 1\n...\n%YAML 1.2\n# note\n---\nk: 2\n---\n--- { k: 3 }\n...\n  b: 1\n  k: 4\n';
  const places = parseFile(text, 'c.yaml').parsed.map(({ locate }) => locate(['k']));
  expect(places.map(({ line, column }) => `${line}:${column}`)).toEqual(['4:3', '9:1', '11:7', '14:3']);
});
