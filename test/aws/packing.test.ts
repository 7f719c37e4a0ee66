import { expect, test } from 'vitest';
import { pack, unpack } from '../../lib/aws/packing.ts';

test.each([0, 32 * 1024, 32 * 1024 + 1])('a text of %d characters comes back as it was packed', async (length) => {
  const text = Array.from({ length }, (_, at) => String.fromCharCode(0x4e00 + ((at * at) % 20_000))).join('');
  expect(await unpack(await pack(text))).toBe(text);
});
