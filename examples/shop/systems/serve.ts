import { randomInt } from 'node:crypto';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { type Listening, listen } from '../../../lib/local/listen.ts';

/** `route` is the method and the path inside the system, such as `GET /v1/orders/SO-2025-0001`. */
export type Request = { route: string; headers: IncomingHttpHeaders; body: Record<string, unknown> };
export type Answer = [status: number, body: object];
/** Gives nothing for a route that it does not have. */
export type DemoSystem = (request: Request) => Answer | undefined | Promise<Answer | undefined>;

/** Random, because the systems forget everything when they stop and the ledger does not. */
export function newId(prefix: string): string {
  return `${prefix}-${randomInt(100_000, 1_000_000)}`;
}

export function problem(status: number, errmsg: string): Answer {
  return [status, { errcode: status, errmsg }];
}

/** Serves each system under its name, on one loopback port. */
export function serve(systems: Map<string, DemoSystem>, port: number): Promise<Listening> {
  const server = createServer(async (request, response) => {
    const { method, url = '', headers } = request;
    const [, name = '', path] = /^\/([^/?]*)([^?]*)/.exec(url) ?? [];
    const body = await text(request)
      .then((sent) => ({ ...JSON.parse(sent || '{}') }))
      .catch(() => undefined);
    const route = `${method} ${path}`;
    const [status, reply] = body
      ? ((await systems.get(name)?.({ route, headers, body })) ?? problem(404, 'There is no such route.'))
      : problem(400, 'The body is not JSON.');
    response.writeHead(status, { 'content-type': 'application/json', 'x-request-id': newId('req') });
    response.end(JSON.stringify(reply));
  });
  return listen(server, port);
}
