import { expect, test, vi } from 'vitest';
import { checkOf } from './support.ts';

const loaded = vi.hoisted(() => []);
vi.mock('re2js', (original) => {
  loaded.push('re2js');
  return original();
});

test('the pattern engine is loaded only for an ability that has a pattern', async () => {
  const plain = await checkOf({ input: { day: { type: 'string', format: 'date' } } });
  expect(plain({ day: 'soon' }).fields).toHaveLength(1);
  expect(loaded).toEqual([]);
  await checkOf({ input: { id: { type: 'string', pattern: '^a' } } });
  expect(loaded).toEqual(['re2js']);
});
