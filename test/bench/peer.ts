import { setTimeout as sleep } from 'node:timers/promises';
import { install } from './install.ts';
import type { Contender } from './load.ts';
import { type Server, serve } from './processes.ts';
import { type System, TOKEN, wrongReply } from './system.ts';
import { openWire, request } from './wire.ts';

const PACKAGE = '@ivotoby/openapi-mcp-server';
const VERSION = '1.16.1';
export const PEER = `${PACKAGE} ${VERSION}`;

export type Tool = 'order' | 'rows' | 'lines';

const inPath = (name: string, type: string): object => ({ name, in: 'path', required: true, schema: { type } });
const operation = (operationId: Tool, parameters: object[] = [], more = {}): object => ({
  operationId,
  parameters: [inPath('order_id', 'string'), ...parameters],
  responses: { 200: { description: 'The order.' } },
  ...more,
});
const lines = { type: 'object', properties: { lines: { type: 'array', items: { type: 'object' } } } };
const SPEC = {
  openapi: '3.0.3',
  info: { title: 'Orders', version: '1' },
  paths: {
    '/orders/{order_id}': { get: operation('order') },
    '/orders/{order_id}/rows/{kb}': { get: operation('rows', [inPath('kb', 'integer')]) },
    '/orders/{order_id}/refunds': {
      post: operation('lines', [], { requestBody: { content: { 'application/json': { schema: lines } } } }),
    },
  },
};

/** At its best: its logging, which is on by default, is off. */
export function startPeer(system: System): Promise<Server> {
  const program = install(PACKAGE, VERSION, 'dist/cli.js');
  return serve(process.execPath, (port) => [
    program,
    ...['--transport', 'http', '--host', '127.0.0.1', '--port', port, '--verbose', 'false'],
    ...['--api-base-url', system.url, '--headers', `Authorization:Bearer ${TOKEN}`],
    ...['--spec-inline', JSON.stringify(SPEC), '--disable-abbreviation'],
  ]);
}

// The peer routes a result by its request's id alone, so ids must differ across sessions too.
let requestId = 0;

/** One session for each connection. The peer answers a call with 202, and sends the result on the session's stream. */
export function viaPeer({ port }: Server, tool: Tool, params = ''): Contender {
  return async () => {
    const [posts, events] = await Promise.all([openWire(port), openWire(port)]);
    let headers = 'accept: application/json, text/event-stream\r\n';
    const post = (members: string) => posts.send(request('POST', '/mcp', headers, `{"jsonrpc":"2.0",${members}}`));
    const hello = { protocolVersion: '2025-03-26', capabilities: {}, clientInfo: { name: 'bench', version: '1' } };
    const { head } = await post(`"id":${++requestId},"method":"initialize","params":${JSON.stringify(hello)}`);
    headers += `mcp-session-id: ${/mcp-session-id: (\S+)/i.exec(head)?.[1]}\r\n`;
    await post('"method":"notifications/initialized"');

    let waiter: { id: number; resolve(result: { content: { text: string }[]; isError?: true }): void } | undefined;
    let open = false;
    // It writes each event as one chunk.
    events.stream(request('GET', '/mcp', headers), (event) => {
      open = true;
      const message = event && JSON.parse(event.slice('data: '.length));
      if (waiter && message.id === waiter.id) waiter.resolve(message.result ?? { isError: true, ...message });
    });
    // It drops a result that is ready before the stream is, and sends no head to say when that is.
    for (let tries = 0; !open; tries++) {
      if (tries === 1000) throw new Error(`${PEER} did not open its stream.`);
      await post(`"id":${++requestId},"method":"ping"`);
      await sleep(5);
    }

    async function call(orderId: string): Promise<void> {
      const id = ++requestId;
      const coming = new Promise<Parameters<typeof waiter.resolve>[0]>((resolve) => {
        waiter = { id, resolve };
      });
      const asked = `{"name":"${tool}","arguments":{"order_id":"${orderId}"${params}}}`;
      const { status, body } = await post(`"id":${id},"method":"tools/call","params":${asked}`);
      if (status !== 202) throw wrongReply(PEER, body);
      const result = await coming;
      // The system's JSON is text inside the result. Parsing it too would charge the peer for the generator's work.
      const right = !result.isError && result.content[0].text.startsWith(`{\n  "id": "${orderId}",\n  "state": "PAID"`);
      if (!right) throw wrongReply(PEER, JSON.stringify(result));
    }

    async function close(): Promise<void> {
      events.close();
      await posts.send(request('DELETE', '/mcp', headers));
      posts.close();
    }
    return { call, close };
  };
}
