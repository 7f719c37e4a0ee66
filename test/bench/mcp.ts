import { META, STATELESS_VERSION } from '../../lib/contract/tools/mcp.ts';
import type { Gateway } from './gateway.ts';
import type { Contender } from './load.ts';
import { wrongReply } from './system.ts';
import { openWire, request } from './wire.ts';

export const VERSIONS = ['2025-11-25', STATELESS_VERSION];
const TOOL = 'read_log';

export type Asking = {
  method: string;
  params(id: string): object;
  check(result: { tools: unknown[]; structuredContent: { output?: { order_id: string } } }, id: string): boolean;
};

/** An `audit: log` read as a tool. */
export const CALL: Asking = {
  method: 'tools/call',
  params: (order_id) => ({ name: TOOL, arguments: { order_id } }),
  check: ({ structuredContent }, id) => structuredContent.output?.order_id === id,
};

export function overMcp({ url, key }: Gateway, version: string, { method, params, check }: Asking): Contender {
  const stateless = version === STATELESS_VERSION;
  const clientInfo = { name: 'bench', version: '1' };
  const _meta = stateless ? { [META.version]: version, [META.capabilities]: {}, [META.client]: clientInfo } : undefined;
  const headers = [
    `authorization: Bearer ${key}`,
    'accept: application/json, text/event-stream',
    `mcp-protocol-version: ${version}`,
    ...(stateless ? [`mcp-method: ${method}`] : []),
    ...(stateless && method === CALL.method ? [`mcp-name: ${TOOL}`] : []),
    '',
  ].join('\r\n');
  return async () => {
    const { send, close } = await openWire(Number(new URL(url).port));
    async function call(id: string): Promise<void> {
      const asked = JSON.stringify({ jsonrpc: '2.0', id, method, params: { ...params(id), _meta } });
      const { body } = await send(request('POST', '/mcp', headers, asked));
      const { result } = JSON.parse(body);
      if (!result || !check(result, id)) throw wrongReply('The gateway', body);
    }
    return { call, close };
  };
}
