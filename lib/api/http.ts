import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { stringifyJson } from '../contract/json.ts';
import { Refusal } from '../contract/refusal.ts';
import { httpStatusOf, type Reply } from '../contract/reply.ts';

/** An HTTP API event in payload format 2.0, and the answer to one. */
export type HttpEvent = APIGatewayProxyEventV2;
export type HttpResult = { statusCode: number; headers: Record<string, string>; body: string };

export function json(body: unknown, statusCode = 200): HttpResult {
  const headers = { 'content-type': 'application/json; charset=utf-8', 'cache-control': 'no-store' };
  return { statusCode, headers, body: stringifyJson(body) };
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
