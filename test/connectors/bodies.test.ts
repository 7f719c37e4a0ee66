import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { connectTo } from './harness.ts';

const BYTES = Buffer.from([0, 255, 13, 10, 45, 45, 128]);
const base64 = BYTES.toString('base64');
const multipart = (body = {}) => ({ encoding: 'multipart', body: '${params}', styles: { body } });

/** Sends to a server that keeps the bytes, and gives them as a Response, whose form parser is not ours. */
async function received(options) {
  let request: Response | undefined;
  const server = createServer(async (incoming, reply) => {
    request = new Response(await buffer(incoming), { headers: incoming.headers as Record<string, string> });
    reply.end();
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await (await connectTo()).prepare(options).send({ url, deadline: Date.now() + 30_000 });
  return request as Response;
}

test('a multipart form carries fields, lists, objects and files', async () => {
  const request = await received({
    system: { headers: { 'Content-Type': 'application/json' } },
    template: multipart({
      files: { file: true, content_type: 'text/csv' },
      csv: { explode: false },
      deep: { style: 'deepObject' },
      whole: { content_type: 'application/json' },
    }),
    params: {
      note: '张三\r\n--',
      tags: ['a', 2],
      meta: { a: 1 },
      none: null,
      csv: ['x y', 'z'],
      deep: { a: { b: 1 } },
      whole: [1, 2],
      files: ['a,b', { filename: '图.png', content_type: 'image/png', base64 }],
    },
  });
  const entries = [...(await request.formData())];
  expect(entries.slice(0, -2)).toEqual([
    ['note', '张三\r\n--'],
    ['tags', 'a'],
    ['tags', '2'],
    ['meta', '{"a":1}'],
    ['csv', 'x y,z'],
    ['deep[a][b]', '1'],
    ['whole', '[1,2]'],
  ]);
  const [text, image] = entries.slice(-2).map(([, file]) => file as File);
  expect([text.name, text.type, await text.text()]).toEqual(['files', 'text/csv', 'a,b']);
  expect([image.name, image.type, Buffer.from(await image.arrayBuffer())]).toEqual(['图.png', 'image/png', BYTES]);
});

test('a name cannot add a header or a part', async () => {
  const params = { 'a"\r\nX: 1': 'b', f: { filename: 'c"; name="d\\', text: '' } };
  const text = await (await received({ template: multipart({ f: { file: true } }), params })).text();
  expect(text).toContain('name="a%22%0D%0AX: 1"\r\n');
  expect(text).toContain('name="f"; filename="c%22; name=%22d%5C"\r\n');
});

test.each([
  [{ base64: 'not base64!' }, 'must be base64'],
  [{ base64: 'AAAAA' }, 'must be base64'],
  [{ text: 'a', base64 }, 'as text, or as'],
  [{ text: 'a', name: 'b' }, 'as text, or as'],
  [7, 'as text, or as'],
  [{ text: 'a', content_type: 'a/b\r\nX: 1' }, 'a content_type such as'],
])('the file %j is refused', async (f, message) => {
  const { prepare } = await connectTo();
  expect(prepare({ template: multipart({ f: { file: true } }), params: { f } }).summary).toContain(message);
});

test('a binary body arrives byte for byte, under its own type', async () => {
  const template = { encoding: 'binary', content_type: 'image/png', body: '${params.body}' };
  const request = await received({ template, params: { body: `${base64.slice(0, 4)}\n${base64.slice(4)}` } });
  expect(request.headers.get('content-type')).toBe('image/png');
  expect(Buffer.from(await request.arrayBuffer())).toEqual(BYTES);
});

test('a preview shows parts and bytes readably, and the same each time', async () => {
  const { prepare } = await connectTo();
  const bytes = { bytes: 7, sha256: expect.stringMatching(/^[0-9a-f]{64}$/) };
  const options = { template: multipart({ f: { file: true } }), params: { a: 1, f: [{ base64 }, { base64: 'aGk=' }] } };
  const file = { name: 'f', filename: 'f', content_type: 'application/octet-stream' };
  expect(prepare(options).preview().body).toEqual([
    { name: 'a', text: '1' },
    { ...file, ...bytes },
    { ...file, bytes: 2, text: 'hi' },
  ]);
  expect(prepare(options).preview()).toEqual(prepare(options).preview());
  expect(prepare({ template: { encoding: 'binary', body: base64 } }).preview().body).toEqual(bytes);
});

test.each(['GET', 'HEAD', 'DELETE', 'OPTIONS', 'PATCH'])('%s can have a body', async (method) => {
  const content_type = 'application/merge-patch+json';
  const request = await received({ template: { method, content_type, body: { a: null } } });
  expect([request.headers.get('content-type'), await request.text()]).toEqual([content_type, '{"a":null}']);
});
