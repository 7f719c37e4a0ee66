import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DETECTORS, MASK } from '../../lib/contract/catalog/redaction.ts';
import { maskerOf } from '../../lib/executor/privacy/masker.ts';
import { openChance } from '../ledger/simulation/chance.ts';

const masker = maskerOf({ detectors: [...DETECTORS] });

describe('the detectors', () => {
  it.each([
    ...['a@b.co', "o'neil+tag@mail.example.org", 'jürgen@müller.de', '用户@例子.中国', 'a%40b.com', 'ａ＠ｂ．ｃｏｍ'],
    ...['+1 (415) 555-0132', '(415) 555-0132', '415-555-0132', '415.555.0132', '+442079460958', '020 7946 0958'],
    ...[
      '13812345678',
      '+86 138 1234 5678',
      '138-1234-5678',
      '010-12345678',
      '１３８１２３４５６７８',
      '06 12 34 56 78',
    ],
    ...['4111111111111111', '4111 1111 1111 1111', '5500-0000-0000-0004', '3782 822463 10005', '6212345678901234569'],
    ...['11010519491231002X', '110105 19491231 002x', '110105491231002'],
  ])('mask %s', (value) => {
    expect(masker.text(`See: ${value}, twice (${value}).`)).toBe('See: [redacted], twice ([redacted]).');
  });

  it.each([
    ['请联系a@b.com或13812345678。', '请联系[redacted]或[redacted]。'],
    ['4111 1111 1111 1111 12/29', '[redacted] 12/29'],
    ['a@b.com,c@d.org', '[redacted],[redacted]'],
  ])('mask only the data in %s', (text, masked) => {
    expect(masker.text(text)).toBe(masked);
  });

  it.each([
    ...['SO-2025-0001', '2027-01-01T08:00:00+08:00', '1798761600000', '1798761600', '192.168.100.200', '0.13812345678'],
    ...['4111111111111112', 'react@18.2.0', '@mention.', '550e8400-e29b-41d4-a716-446655440000', '1,234,567.89'],
  ])('leave %s alone', (text) => {
    expect(masker.text(text)).toBe(text);
  });

  it('mask numbers and keys, and bare digits in a field that is named for a phone', () => {
    const value = {
      n: 13812345678,
      big: 6212345678901234569n,
      tel: '4155550132',
      id: '4155550132',
      'a@b.co': 1,
      'c@d.co': 2,
    };
    const masked = { n: '[redacted]', big: '[redacted]', tel: '[redacted]', id: '4155550132' };
    expect(masker.json(value)).toEqual({ ...masked, '[redacted] 5': 1, '[redacted] 6': 2 });
  });
});

describe('a known value', () => {
  it('is masked however it is escaped, and a short one only as a whole word', () => {
    const { text } = maskerOf({ values: ['p&ss "w"', '123'] });
    expect(text('p%26ss+%22w%22 p&ss \\"w\\" p&amp;ss "w"')).toBe('[redacted] [redacted] [redacted]');
    expect(text('cvv=123 of 91234')).toBe('cvv=[redacted] of 91234');
  });
});

describe('known values that overlap', () => {
  it('are masked exactly where a plain search finds one', () => {
    const chance = openChance(1, [], 0, () => {});
    const word = (length) => Array.from({ length }, () => chance.pick(['a', 'b'])).join('');
    for (let round = 0; round < 300; round++) {
      const values = Array.from({ length: 4 }, () => word(chance.pick([6, 7, 8, 9])));
      const text = word(80);
      const covers = (at) =>
        values.some((value) => text.slice(Math.max(at - value.length + 1, 0), at + value.length).includes(value));
      const left = [...text].filter((_, at) => !covers(at)).join('');
      expect(maskerOf({ values }).text(text).replaceAll('[redacted]', '')).toBe(left);
    }
  });

  it('mask the rest of a very long run that nearly repeats them, and spare the next text', () => {
    const { text } = maskerOf({ values: [`${'0'.repeat(150)}1`] });
    expect(text(`${'0'.repeat(1e6)}1 and more`)).toMatch(/^0+\[redacted\]$/);
    expect(text('000 and more')).toBe('000 and more');
  });
});

describe('a field', () => {
  it('leaves the rest of the value shared, and the original untouched', () => {
    const value = { rows: [{ pay: 1, id: 1 }, { id: 2 }], other: { id: 3 } };
    const shown = maskerOf({ fields: ['pay'] }).json(value);
    expect([shown.rows[0], value.rows[0].pay]).toEqual([{ pay: '[redacted]', id: 1 }, 1]);
    expect(shown.rows[1]).toBe(value.rows[1]);
    expect(shown.other).toBe(value.other);
  });

  it('is not shown by JSON that is wrapped or nested too often to be read', () => {
    let wrapped = '{"pay":1}';
    for (let times = 0; times < 8; times++) wrapped = JSON.stringify([wrapped]);
    const nested = `${'['.repeat(70)}{"pay":1}${']'.repeat(70)}`;
    expect(JSON.stringify(maskerOf({ fields: ['pay'] }).json([wrapped, nested]))).not.toContain('pay');
  });

  it('is masked in a text that holds it as JSON or repeats its value, but not in an equal number', () => {
    const value = { texts: ['{ "age": 42 }', 'She earns 73519.', '[ 1 ]'], pay: 73519, cap: 73519 };
    expect(maskerOf({ fields: ['age'], visible_to: [['pay', 'hr']] }).output(value)).toEqual({
      texts: ['{"age":"[redacted]"}', 'She earns [redacted].', '[ 1 ]'],
      cap: 73519,
    });
  });

  it('is found by the end of its path, through lists and in any case', () => {
    const value = JSON.parse('{"a":[{"B":1,"c":{"b":2}}],"b":3,"x.y":4,"__proto__":{"a":{"b":5}}}');
    expect(JSON.stringify(maskerOf({ fields: ['a.b', 'x.y'] }).json(value))).toBe(
      '{"a":[{"B":"[redacted]","c":{"b":2}}],"b":3,"x.y":"[redacted]","__proto__":{"a":{"b":"[redacted]"}}}',
    );
  });
});

describe('a key', () => {
  it('is masked where it repeats a hidden value, unless that is only a word', () => {
    const value = { 'X-70712': { id: 'E-41' }, 'E-41': 1, pin_length: 6 };
    expect(maskerOf({ values: ['X-70712', 'pin'], fields: ['id'] }).output(value)).toEqual({
      '[redacted] 1': { id: '[redacted]' },
      '[redacted] 2': 1,
      pin_length: 6,
    });
  });
});

it('a reply is masked once for each set of rules, however many parts of a result are made from it', () => {
  const reply = { pay: 73519, mail: 'a@b.co' };
  expect(masker.output(reply)).toBe(masker.response(reply));
  const restricted = maskerOf({ visible_to: [['pay', 'hr']] });
  const views = [restricted.json(reply), restricted.output(reply), restricted.output(reply, () => true)];
  expect(views.map(({ pay }) => pay)).toEqual(['[redacted]', undefined, 73519]);
});

describe('a long list', () => {
  it('has every hidden value masked wherever a note repeats it, whatever their number and length', () => {
    const text = (minLength: number) => fc.string({ unit: fc.constantFrom(...'abcXYZ名'), minLength, maxLength: 30 });
    const property = fc.property(fc.array(text(6), { minLength: 1, maxLength: 60 }), (secrets) => {
      const rows = secrets.map((secret, at) => ({ secret, note: `${'.'.repeat(at)}${secret.toUpperCase()}.` }));
      const expected = secrets.map((_, at) => ({ secret: MASK, note: `${'.'.repeat(at)}${MASK}.` }));
      expect(maskerOf({ fields: ['secret'] }).json(rows)).toEqual(expected);
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });

  it('is masked by the rules of each place that it stands in', () => {
    const list = Array.from({ length: 30 }, (_, at) => ({ pin: at }));
    const byPath = maskerOf({ fields: ['staff.pin'] });
    byPath.learn({ body: { staff: list } });
    expect(byPath.json({ guests: list })).toEqual({ guests: list });
    expect(byPath.json({ staff: list })).toEqual({ staff: list.map(() => ({ pin: MASK })) });
    const digits = list.map(({ pin }) => `55501${100 + pin}`);
    expect(masker.json({ ids: digits, phones: digits })).toEqual({ ids: digits, phones: digits.map(() => MASK) });
  });
});
