import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { stringifyJson } from '../base/json.ts';
import { httpStatusOf } from '../contract/api/http-status.ts';
import { Refusal } from '../contract/api/refusal.ts';
import type { Reply } from '../contract/api/replies/reply.ts';

/** An HTTP API event in payload format 2.0, and the answer to one. */
export type HttpEvent = APIGatewayProxyEventV2;
export type HttpResult = { statusCode: number; headers: Record<string, string>; body: string; isBase64Encoded?: true };

export function json(body: unknown, statusCode = 200): HttpResult {
  return jsonText(stringifyJson(body), statusCode);
}

export function jsonText(body: string, statusCode = 200): HttpResult {
  const headers = { 'content-type': 'application/json; charset=utf-8', 'cache-control': 'no-store' };
  return { statusCode, headers, body };
}

/** For what no route expected. It promises nothing, since a decision may have been stored. */
export function interrupted(requestId: string): Reply {
  const summary = `The gateway failed while it handled request ${requestId}.`;
  const next = 'Look at the action before you act on it again. Repeat a call only with the same idempotency key.';
  return { status: 'unknown', summary, error: { code: 'interrupted', retryable: true, next } };
}

/** Sends a reply or a refusal with the status and headers that go with it. */
export function answer(result: Reply | Refusal): HttpResult {
  const reply = result instanceof Refusal ? result.toReply() : result;
  const http = json(reply, httpStatusOf(reply));
  const wait = reply.error?.retry_after_seconds;
  if (wait !== undefined) http.headers['retry-after'] = String(wait);
  if (http.statusCode === 401) http.headers['www-authenticate'] = 'Bearer';
  return http;
}

/** Sends data as a 200, or the refusal that came in its place. */
export function ok(result: unknown): HttpResult {
  return result instanceof Refusal ? answer(result) : json(result);
}
