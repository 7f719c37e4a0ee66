import manifest from '../../../package.json' with { type: 'json' };
import type { Json } from '../../base/json.ts';
import { META } from '../../contract/tools/mcp.ts';
import type { Runtime } from '../../executor/runtime.ts';
import type { Request } from '../gateway/route.ts';
import { type HttpResult, json } from '../http.ts';

export const SERVER_INFO = { name: 'agent-reach', version: manifest.version };
/** The `_meta` of every result in the stateless generation. */
export const STAMP = { [META.server]: SERVER_INFO };

export const ERRORS = { parse: -32700, request: -32600, params: -32602, internal: -32603, refused: -32000 } as const;

export type RpcId = string | number;

export function rpcError(id: RpcId | null, code: number, message: string, status: number, data?: object): HttpResult {
  return json({ jsonrpc: '2.0', id, error: { code, message, data } }, status);
}

/** Logs what was thrown, and gives the little that the caller is told. */
export function reportFailure({ log }: Runtime, { event }: Request, error: unknown): string {
  const { requestId } = event.requestContext;
  log.error('gateway_error', error, { request_id: requestId, path: '/mcp' });
  return `The gateway failed while it handled request ${requestId}.`;
}

export function isRpcId(id: Json | undefined): id is RpcId {
  return typeof id === 'string' || Number.isSafeInteger(id);
}
