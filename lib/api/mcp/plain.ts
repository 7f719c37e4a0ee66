import { isObject, type Json, type JsonObject } from '../../base/json.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import { LIMITS } from '../../contract/limits.ts';
import { HANDSHAKE_VERSIONS, META, STATELESS_VERSION } from '../../contract/tools/mcp.ts';
import type { HttpEvent } from '../http.ts';
import { parseArguments } from '../input.ts';
import { isRpcId, type RpcId } from './protocol.ts';

export type CallParams = { name: string; arguments?: JsonObject; _meta?: JsonObject; inputResponses?: Json };
export type PlainCall = { id: RpcId; params: CallParams; stateless: boolean };

/** With room to spare, so that params that are too deep get the same refusal as over REST. */
export const MESSAGE_NESTING = 4 * LIMITS.nesting;

const JSON_TYPE = /^application\/json *(;|$)/i;
const PARAMS = new Set(['name', 'arguments', '_meta']);

export function acceptsJson({ accept }: HttpEvent['headers']): boolean {
  return accept === undefined || accept.includes('application/json') || accept.includes('*/*');
}

/**
 * A `tools/call` that passes every check of its generation. Whatever is wrong or unusual is left to the SDK, which
 * knows the error that the specification wants for it.
 */
export function plainCall(headers: HttpEvent['headers'], message: JsonObject): PlainCall | undefined {
  const { jsonrpc, id, method, params } = message;
  if (method !== 'tools/call' || jsonrpc !== '2.0' || !isRpcId(id) || !isObject(params)) return undefined;
  if (Object.keys(message).length !== 4 || !Object.keys(params).every((key) => PARAMS.has(key))) return undefined;
  const { name, arguments: given = {}, _meta: meta = {} } = params;
  if (typeof name !== 'string' || !isObject(given) || !isObject(meta)) return undefined;
  const generation = generationOf(headers, method, meta);
  const stateless = generation === 'stateless';
  if (!generation || (stateless && headers['mcp-name'] !== name)) return undefined;
  return { id, params: params as CallParams, stateless };
}

/** The generation whose rules a message's headers and `_meta` keep, if they keep those of either. */
export function generationOf(
  headers: HttpEvent['headers'],
  method: string,
  meta: JsonObject,
): 'stateless' | 'handshake' | undefined {
  if (meta.progressToken !== undefined && !isRpcId(meta.progressToken)) return undefined;
  if (!JSON_TYPE.test(headers['content-type'] ?? '') || !acceptsJson(headers)) return undefined;
  const version = headers['mcp-protocol-version'];
  if (meta[META.version] === undefined)
    return version === undefined || HANDSHAKE_VERSIONS.includes(version) ? 'handshake' : undefined;
  const agreed =
    version === STATELESS_VERSION &&
    meta[META.version] === version &&
    headers['mcp-method'] === method &&
    isObject(meta[META.capabilities]) &&
    isClient(meta[META.client]) &&
    meta[META.logLevel] === undefined;
  return agreed ? 'stateless' : undefined;
}

/** Makes a call's arguments an object, or says why they are none: the SDK would answer with its validator's words. */
export function mendArguments({ method, params }: JsonObject): Refusal | undefined {
  if (method !== 'tools/call' || !isObject(params) || params.arguments === undefined) return undefined;
  const mended = parseArguments(params.arguments, MESSAGE_NESTING);
  if (mended instanceof Refusal) return mended;
  params.arguments = mended;
  return undefined;
}

export function isClient(info: Json | undefined): boolean {
  return info === undefined || (isObject(info) && typeof info.name === 'string' && typeof info.version === 'string');
}
