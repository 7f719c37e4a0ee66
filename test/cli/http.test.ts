import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sendByNode } from '../../lib/cli/http.ts';
import { openTransport } from '../../lib/client/transport.ts';
import { type Listening, listen } from '../../lib/local/listen.ts';

let server: Listening;
beforeAll(async () => {
  server = await listen(
    createServer(async (request, response) => {
      const body = Buffer.concat(await request.toArray());
      if (request.url === '/moved') response.writeHead(302, { location: '/echo' }).end();
      if (request.url === '/echo') response.end(`${request.headers['content-length']} ${body}`);
      if (request.url === '/stalls') response.write('{');
      if (request.url === '/breaks') response.write('{', () => response.destroy());
    }),
  );
});
afterAll(() => server.stop());

const post = (path, timeoutMs?: number, url = server.url) =>
  openTransport({ url, key: 'k', timeoutMs, http: sendByNode }).exchange('POST', path, {
    text: '退款',
    wantsFile: path === '/moved' || undefined,
  });

test('a body goes with its length in bytes, and the answer is read as UTF-8', async () => {
  expect(await post('/echo')).toEqual({ status: 200, text: '6 退款' });
});

test('a redirect is not followed', async () => {
  expect(await post('/moved')).toEqual({ status: 302, text: '', file: '/echo' });
});

test.each([
  ['/silent', 100, 'a timeout after 0.1 s'],
  ['/stalls', 100, 'a timeout after 0.1 s'],
  ['/breaks', undefined, 'ECONNRESET'],
])('an answer that does not end leaves a doubt: %s', async (path, timeoutMs, cause) => {
  const message = expect.stringContaining(`(${cause}). The request may have been carried out.`);
  await expect(post(path, timeoutMs)).rejects.toMatchObject({ unsent: false, message });
});

test('a refused connection leaves none', async () => {
  const closed = await listen(createServer());
  await closed.stop();
  await expect(post('/echo', undefined, closed.url)).rejects.toMatchObject({ unsent: true });
});
