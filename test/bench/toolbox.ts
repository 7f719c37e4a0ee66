import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { install } from './install.ts';
import type { Contender } from './load.ts';
import { newFolder, type Server, serve } from './processes.ts';
import { type System, TOKEN, wrongReply } from './system.ts';
import { openWire, request } from './wire.ts';

const VERSION = '1.12.0';
export const TOOLBOX = `MCP Toolbox ${VERSION}`;

/** At its best: with its log of every request off, and not watching its configuration. */
export function startToolbox(system: System): Promise<Server> {
  const program = install(`@toolbox-sdk/server-${process.platform}-${process.arch}`, VERSION, 'bin/toolbox');
  const headers = { Authorization: `Bearer ${TOKEN}` };
  const order = {
    kind: 'http',
    source: 'orders',
    description: 'Looks up an order.',
    method: 'GET',
    path: '/orders/{{.order_id}}',
    pathParams: [{ name: 'order_id', type: 'string', description: "The order's id." }],
  };
  const config = join(newFolder(), 'tools.yaml');
  const orders = { kind: 'http', baseUrl: system.url, allowPrivateNetworks: true, headers };
  writeFileSync(config, JSON.stringify({ sources: { orders }, tools: { order } }));
  const flags = ['--disable-version-check', '--disable-reload', '--log-level', 'ERROR', '--enable-api'];
  return serve(program, (port) => ['--config', config, '--address', '127.0.0.1', '--port', port, ...flags]);
}

/** Its two ways in. Each gives a request, and the system's JSON as text from the reply. */
const WAYS = {
  MCP: {
    ask: (params: string) =>
      request(
        'POST',
        '/mcp',
        'accept: application/json, text/event-stream\r\nmcp-protocol-version: 2025-11-25\r\n',
        `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"order","arguments":${params}}}`,
      ),
    read: (body: string) => JSON.parse(body).result?.content[0].text,
  },
  REST: {
    ask: (params: string) => request('POST', '/api/tool/order/invoke', '', params),
    read: (body: string) => JSON.parse(body).result,
  },
};

export function viaToolbox({ port }: Server, way: keyof typeof WAYS): Contender {
  const { ask, read } = WAYS[way];
  return async () => {
    const { send, close } = await openWire(port);
    async function call(id: string): Promise<void> {
      const { body } = await send(ask(`{"order_id":"${id}"}`));
      if (read(body) !== `{"cents":12800,"id":"${id}","state":"PAID"}`) throw wrongReply(TOOLBOX, body);
    }
    return { call, close };
  };
}
