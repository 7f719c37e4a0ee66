import { isObject } from '../../base/json.ts';
import { REFUSALS, Refusal } from '../../contract/api/refusal.ts';
import { LIMITS } from '../../contract/limits.ts';
import { limitLookups } from '../gateway/lookup-limit.ts';
import type { Route } from '../gateway/route.ts';
import { type HttpResult, json } from '../http.ts';
import { bodyText, parseBody } from '../input.ts';
import { callTool } from './call.ts';
import { UrlElicitation } from './elicitation.ts';
import { MESSAGE_NESTING, mendArguments, plainCall } from './plain.ts';
import { ERRORS, isRpcId, type RpcId, rpcError, STAMP } from './protocol.ts';

let opening: typeof import('./opening.ts') | undefined;

/** `POST /mcp`. A plain call is answered here, since the SDK's handler would cost over half of the throughput. */
export const mcp: Route = async (runtime, request) => {
  const { event, identity } = request;
  const text = bodyText(event, LIMITS.requestBytes);
  const message = text instanceof Refusal ? text : parseBody(text, MESSAGE_NESTING);
  const faulty = !(message instanceof Refusal) && isObject(message) && mendArguments(message);

  const call = !(message instanceof Refusal) && isObject(message) && plainCall(event.headers, message);
  if (call) {
    const { id, params, stateless } = call;
    const result = await callTool(runtime, request, params);
    if (result instanceof Refusal) return rpcError(id, ERRORS.params, `${result.summary} ${result.next}`, 200);
    if (result instanceof UrlElicitation) return rpcError(id, result.code, result.message, 200, result.data);
    return json({
      jsonrpc: '2.0',
      id,
      result: stateless ? { resultType: 'complete', ...result, _meta: STAMP } : result,
    });
  }

  const limited = await limitLookups(runtime, identity);
  if (message instanceof Refusal) return refused(null, limited ?? message);
  if (limited) return refused(isObject(message) && isRpcId(message.id) ? message.id : null, limited);
  if (!isObject(message)) return rpcError(null, ERRORS.request, 'Send one JSON-RPC message, not a batch.', 400);
  if (faulty && isRpcId(message.id))
    return rpcError(message.id, ERRORS.params, `${faulty.summary} ${faulty.next}`, 200);
  opening ??= await import('./opening.ts');
  const answer = await opening.answerOpening(runtime, request, message);
  return answer ?? (await import('./sdk.ts')).serve(runtime, request, message);
};

function refused(id: RpcId | null, refusal: Refusal): HttpResult {
  const { code, summary, next, details } = refusal;
  const number = code === 'malformed_request' ? ERRORS.parse : ERRORS.refused;
  const result = rpcError(id, number, `${summary} ${next}`, REFUSALS[code], refusal.toReply());
  if (details.retry_after_seconds) result.headers['retry-after'] = String(details.retry_after_seconds);
  return result;
}
