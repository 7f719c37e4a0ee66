import { isObject, type Json, type JsonObject } from '../../base/json.ts';
import { HANDSHAKE_VERSIONS, META, STATELESS_VERSION, TASKS_EXTENSION } from '../../contract/tools/mcp.ts';
import type { Runtime } from '../../executor/runtime.ts';
import type { Request } from '../gateway/route.ts';
import { type HttpResult, json, jsonText } from '../http.ts';
import { SESSION_HEADER, sessionIdFor } from './elicitation.ts';
import { instructionsOf, LIST_CACHING, TOOLS_CAPABILITY } from './offer.ts';
import { generationOf, isClient } from './plain.ts';
import { ERRORS, isRpcId, type RpcId, reportFailure, rpcError, SERVER_INFO, STAMP } from './protocol.ts';

/** The messages that every client sends besides its calls. With these answered here, most instances never load the SDK. */

const capabilities = { ...TOOLS_CAPABILITY, extensions: { [TASKS_EXTENSION]: {} } };
const COMPLETE = { resultType: 'complete', _meta: STAMP };
const STATELESS_LIST = JSON.stringify({ ...COMPLETE, ...LIST_CACHING }).slice(1, -1);

let list: typeof import('./list.ts') | undefined;

/** Nothing for a message that is wrong or unusual in any way: the SDK knows the error that the specification wants. */
export async function answerOpening(
  runtime: Runtime,
  request: Request,
  message: JsonObject,
): Promise<HttpResult | undefined> {
  const { jsonrpc, id, method, params = {}, ...unknown } = message;
  if (jsonrpc !== '2.0' || typeof method !== 'string' || !isObject(params) || !isEmpty(unknown)) return undefined;
  const { _meta: meta = {}, ...given } = params;
  if (!isObject(meta) || !isPlainMeta(meta)) return undefined;
  const generation = generationOf(request.event.headers, method, meta);
  if (!generation) return undefined;
  const stateless = generation === 'stateless';

  if (id === undefined && method === 'notifications/initialized' && isEmpty(given))
    return { statusCode: 202, headers: { 'cache-control': 'no-store' }, body: '' };
  if (!isRpcId(id)) return undefined;
  if (method === 'initialize' && !stateless && isPlainHandshake(given)) {
    const { protocolVersion } = given;
    const instructions = await instructionsOf(runtime);
    const answer = result(id, { protocolVersion, capabilities, serverInfo: SERVER_INFO, instructions });
    const session = sessionIdFor(message);
    if (session) answer.headers[SESSION_HEADER] = session;
    return answer;
  }
  if (!isEmpty(given)) return undefined;
  if (method === 'tools/list') return answerList(runtime, request, id, stateless);
  if (method === 'ping' && !stateless) return result(id, {});
  if (method !== 'server/discover' || !stateless) return undefined;
  const offer = { supportedVersions: [STATELESS_VERSION], capabilities, instructions: await instructionsOf(runtime) };
  return result(id, { ...offer, ...COMPLETE, ttlMs: 0, cacheScope: 'private' });
}

const result = (id: RpcId, result: object): HttpResult => json({ jsonrpc: '2.0', id, result });

/** The list is kept as JSON, and writing it anew would take most of the time. */
async function answerList(runtime: Runtime, request: Request, id: RpcId, stateless: boolean): Promise<HttpResult> {
  try {
    list ??= await import('./list.ts');
    const page = (await list.listTools(runtime, request)) as string;
    const whole = stateless ? `{${STATELESS_LIST},${page.slice(1)}` : page;
    return jsonText(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${whole}}`);
  } catch (error) {
    return rpcError(id, ERRORS.internal, reportFailure(runtime, request, error), 200);
  }
}

const isEmpty = (object: JsonObject): boolean => Object.keys(object).length === 0;

function isPlainMeta(meta: JsonObject): boolean {
  const { [META.version]: _, [META.capabilities]: declared = {}, [META.client]: client, ...others } = meta;
  const isReserved = (key: string): boolean => key.startsWith('io.modelcontextprotocol/');
  return isFlags(declared) && (client === undefined || isPlainClient(client)) && !Object.keys(others).some(isReserved);
}

function isPlainHandshake({ protocolVersion, capabilities, clientInfo, ...unknown }: JsonObject): boolean {
  const isKnown = HANDSHAKE_VERSIONS.includes(protocolVersion as string);
  return isKnown && isFlags(capabilities) && isPlainClient(clientInfo) && isEmpty(unknown);
}

function isPlainClient(info: Json | undefined): boolean {
  return (
    isObject(info) &&
    isClient(info) &&
    !('icons' in info) &&
    Object.values(info).every((each) => typeof each === 'string')
  );
}

/** A client says what it can do with objects inside objects, and with two booleans. */
function isFlags(value: Json | undefined, path = ''): boolean {
  if (path === '/roots/listChanged' || path === '/elicitation/form/applyDefaults') return typeof value === 'boolean';
  return isObject(value) && Object.entries(value).every(([key, inner]) => isFlags(inner, `${path}/${key}`));
}
