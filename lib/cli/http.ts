import type { IncomingMessage } from 'node:http';
import { CONNECT_TIMEOUT, type HttpAnswer, type HttpRequest } from '../client/transport.ts';

// As long as `fetch` waits.
const CONNECT_MS = 10_000;

/**
 * Sends a request with Node's own client. The first `fetch` of a process compiles its HTTP parser, which takes longer
 * than all the rest of a short command.
 */
export function sendByNode(url: string, { method, headers, body, signal }: HttpRequest): Promise<HttpAnswer> {
  // An import would read every export of node:http, and one of those loads all that `fetch` needs.
  const { request } = process.getBuiltinModule(url.startsWith('https:') ? 'node:https' : 'node:http');
  return new Promise((resolve, reject) => {
    const fail = (error: unknown): void => reject(signal.aborted ? signal.reason : error);
    // Some firewalls refuse a request that names no agent.
    const sent = request(url, { method, headers: { 'user-agent': 'node', ...headers }, signal });
    sent.on('error', fail);
    sent.on('response', (response) => read(response).then(resolve, fail));
    sent.on('socket', (socket) => {
      if (!socket.connecting) return;
      const late = (): unknown => sent.destroy(Object.assign(new Error('No connection.'), { code: CONNECT_TIMEOUT }));
      const timer = setTimeout(late, CONNECT_MS).unref();
      socket.once(url.startsWith('https:') ? 'secureConnect' : 'connect', () => clearTimeout(timer));
    });
    sent.end(body);
  });
}

async function read(response: IncomingMessage): Promise<HttpAnswer> {
  const chunks: Buffer[] = [];
  for await (const chunk of response) chunks.push(chunk);
  const bytes = new Uint8Array(Buffer.concat(chunks));
  return { status: response.statusCode as number, location: response.headers.location, bytes };
}
