import { textInHeader } from '../../base/header-text.ts';
import { clip } from '../../base/text.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import { LIMITS } from '../../contract/limits.ts';
import { unavailable } from '../../executor/admit.ts';
import type { Runtime } from '../../executor/runtime.ts';
import { identify } from '../../guard/identify.ts';
import { connectPages } from '../connections/routes.ts';
import { answer, type HttpEvent, type HttpResult, json } from '../http.ts';
import { mcp } from '../mcp/route.ts';
import { consoleRoutes } from '../page/routes.ts';
import { router } from '../router.ts';
import { signInRoutes } from '../sign-in/routes.ts';
import { contextRoutes } from './context.ts';
import { lazyRoutes } from './lazy-routes.ts';
import { limitLookups } from './lookup-limit.ts';
import { challenge, oauthRoutes, originOf } from './oauth.ts';
import { reach } from './reach.ts';
import { openReadAhead, type ReadAhead } from './read-ahead.ts';
import type { OpenRoute, Request, Route } from './route.ts';

const me: Route = async (runtime, { identity: { principal, caller } }) =>
  json({ ...principal, user: caller.user, callback_secret: await runtime.callbackSecretOf(caller) });

let description: object | undefined;

const openApi: Route = async (_runtime, { event }) => {
  description ??= (await import('../openapi/document.ts')).describeApi(GATEWAY_ROUTES);
  return json({ ...description, servers: [{ url: originOf(event) }] });
};

export const GATEWAY_ROUTES: Record<string, Route | OpenRoute> = {
  'POST /v1/reach': reach,
  'POST /mcp': mcp,
  ...lazyRoutes,
  'GET /openapi.json': openApi,
  ...contextRoutes,
  'GET /v1/me': me,
  'POST /v1/events/{name}': { open: async (...input) => (await import('./events.ts')).events.open(...input) },
  'POST /v1/chat/slack/{workspace}': {
    open: async (...input) => (await import('./chat.ts')).slackClicks.open(...input),
  },
  ...oauthRoutes,
  ...signInRoutes,
  ...connectPages,
  ...consoleRoutes,
  'GET /health': { open: async () => json({ status: 'ok' }) },
};

const route = router(GATEWAY_ROUTES);

export function gatewayApi(runtime: Runtime): (event: HttpEvent) => Promise<HttpResult> {
  const readAhead = openReadAhead(runtime);

  async function serve(
    handler: Route,
    { event, path, until }: Omit<Request, 'identity'>,
    ahead?: ReadAhead,
  ): Promise<HttpResult> {
    const identity = await identify(runtime, event.headers, handler === mcp, ahead).catch((error) => {
      runtime.log.error('identify_failed', error);
      return unavailable('idempotency-key' in event.headers || event.body?.includes('"idempotency_key"'));
    });
    if (identity instanceof Refusal) {
      const { code, summary } = identity;
      const source = event.requestContext.http.sourceIp;
      runtime.log.line('call', { status: 'refused', code, summary, path: clip(event.rawPath, 200), source });
      return challenge(identity, event, runtime.tokens);
    }
    identity.task_id = textInHeader(event.headers['reach-task-id']);
    const limited = handler !== reach && handler !== mcp && (await limitLookups(runtime, identity));
    if (ahead) await ahead.ready();
    return limited ? answer(limited) : handler(runtime, { event, path, identity, until });
  }

  return (event) => {
    const until = Date.now() + LIMITS.syncMs;
    const match = route(event);
    if (match instanceof Refusal) return Promise.resolve(answer(match));
    const { handler, path } = match;
    if ('open' in handler) return handler.open(runtime, { event, path, until });
    const ahead = handler === reach || handler === mcp ? readAhead(event, handler === mcp) : undefined;
    const served = serve(handler, { event, path, until }, ahead);
    return ahead ? served.finally(ahead.end) : served;
  };
}
