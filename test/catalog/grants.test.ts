import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nearest } from '../../lib/base/text.ts';
import { grantChecker, unmatchedAmong } from '../../lib/catalog/grants.ts';

const textOf = (...letters: string[]) => fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 4 });

test('a grant is unmatched exactly when no permission fits it', () => {
  const property = fc.property(fc.array(textOf('a', 'b', 'Z')), textOf('a', 'b', 'Z', '*'), (permissions, grant) => {
    const abilities = permissions.map((permission, at) => ({ ability_id: `n${at}`, permission }));
    const fits = permissions.some((each) => new RegExp(`^${grant.replaceAll('*', '.*')}$`).test(each));
    expect(unmatchedAmong(abilities)(grant)).toBe(!fits);
    expect(grantChecker(abilities, [])(grant) === undefined).toBe(fits);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('the nearest names come best first, and equals in their given order', () => {
  const names = ['order.gets.all', 'order.set', 'refund', 'order.got', 'order.get', 'order.let'];
  expect(nearest('order_get', names, 3)).toEqual(['order.get', 'order.set', 'order.got']);
  expect(nearest('order_get', names, 9)).toEqual([
    'order.get',
    'order.set',
    'order.got',
    'order.let',
    'order.gets.all',
  ]);
});
