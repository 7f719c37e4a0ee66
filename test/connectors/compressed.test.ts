import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { prepareToRead, readBody } from '../../lib/connectors/http/body.ts';
import { NOTHING_TO_SCRUB } from '../../lib/connectors/scrub.ts';

test('a compressed reply is decompressed once', async () => {
  const headers = { 'content-type': 'application/json', 'content-encoding': 'gzip' };
  const received = gzipSync('{"id":7}');
  await prepareToRead(received, headers);
  // A second look at these bytes would fail.
  received.fill(0);
  expect(readBody(received, headers, NOTHING_TO_SCRUB).body).toEqual({ id: 7 });
});
