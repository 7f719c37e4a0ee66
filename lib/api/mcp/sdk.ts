import {
  type CallToolResult,
  createMcpHandler,
  isLegacyRequest,
  type ListToolsResult,
  McpServer,
  ProtocolError,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { type TaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { type JsonObject, parseJson } from '../../base/json.ts';
import { markNumbers, unmarkNumbers } from '../../base/long-numbers.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import type { Runtime } from '../../executor/runtime.ts';
import type { Request as Asked } from '../gateway/route.ts';
import type { HttpResult } from '../http.ts';
import { callTool } from './call.ts';
import { SESSION_HEADER, sessionIdFor, UrlElicitation } from './elicitation.ts';
import { listTools } from './list.ts';
import { instructionsOf, LIST_CACHING, TOOLS_CAPABILITY } from './offer.ts';
import { acceptsJson, type CallParams } from './plain.ts';
import { ERRORS, reportFailure, SERVER_INFO } from './protocol.ts';
import { openTasks } from './tasks.ts';

const PROTOCOL_HEADERS = ['accept', 'content-type', 'mcp-protocol-version', 'mcp-method', 'mcp-name'];

/** Everything but a plain message, through the official SDK. It writes with JSON.stringify, so long numbers pass it marked. */
export async function serve(runtime: Runtime, asked: Asked, message: JsonObject): Promise<HttpResult> {
  const given = asked.event.headers;
  const headers = new Headers(
    PROTOCOL_HEADERS.flatMap((name) => (given[name] === undefined ? [] : [[name, given[name]]])),
  );
  // No answer is a stream, so a client that takes only JSON is served too.
  if (acceptsJson(given)) headers.set('accept', 'application/json, text/event-stream');
  const request = new Request('http://gateway/mcp', { method: 'POST', headers });
  const parsedBody = JSON.parse(markNumbers(message));
  const server = await createServer(runtime, asked, message);
  try {
    const legacy = await isLegacyRequest(request, parsedBody);
    const response = await (legacy ? await legacyHandler(server) : createMcpHandler(() => server)).fetch(request, {
      parsedBody,
    });
    const body = unmarkNumbers(await response.text());
    const answered: Record<string, string> = { ...Object.fromEntries(response.headers), 'cache-control': 'no-store' };
    const session = sessionIdFor(message);
    if (session) answered[SESSION_HEADER] = session;
    return { statusCode: response.status, headers: answered, body };
  } finally {
    await server.close();
  }
}

/** The SDK's own fallback for this generation answers with an event stream. */
async function legacyHandler(server: McpServer): Promise<Pick<ReturnType<typeof createMcpHandler>, 'fetch'>> {
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  return { fetch: (request, options) => transport.handleRequest(request, options) };
}

async function createServer(runtime: Runtime, asked: Asked, message: JsonObject): Promise<McpServer> {
  /** The SDK would send a thrown message to the caller. */
  async function guarded<T>(work: Promise<T>): Promise<T> {
    const result = await work.catch((error) => {
      throw new ProtocolError(ERRORS.internal, reportFailure(runtime, asked, error));
    });
    if (result instanceof Refusal) throw new ProtocolError(ERRORS.params, `${result.summary} ${result.next}`);
    if (result instanceof UrlElicitation) throw new ProtocolError(result.code, result.message, result.data);
    return result && JSON.parse(markNumbers(result));
  }

  const tasks = openTasks(runtime, asked);
  // Tasks are made by admitting an action, never through the store.
  const store: Omit<TaskStore, 'create'> = {
    get: (id) => guarded(tasks.get(id)),
    update: (id, responses) => guarded(tasks.update(id, responses)),
    cancel: (id) => guarded(tasks.cancel(id)),
  };
  const isHandshake = message.method === 'initialize' || message.method === 'server/discover';
  const mcp = new McpServer(SERVER_INFO, {
    capabilities: TOOLS_CAPABILITY,
    instructions: isHandshake ? await instructionsOf(runtime) : undefined,
    cacheHints: { 'tools/list': LIST_CACHING },
    extensions: [new TasksExtension(store as TaskStore)],
  });
  mcp.server.setRequestHandler('tools/list', async ({ params }) => {
    const list = await guarded(listTools(runtime, asked, params?.cursor).then((text) => text && parseJson(text)));
    if (list) return list as unknown as ListToolsResult;
    throw new ProtocolError(ERRORS.params, 'The cursor is not one that tools/list gave.');
  });
  // From the message as it came: the SDK's copy has lost long numbers and keys such as __proto__.
  mcp.server.setRequestHandler('tools/call', () =>
    guarded(callTool(runtime, asked, message.params as CallParams) as Promise<CallToolResult>),
  );
  return mcp;
}
