import { clip } from '../../base/text.ts';
import { keysOf } from '../../connectors/accounts/terms.ts';
import {
  beginConnectionSchema,
  CONNECT_SECONDS,
  confirmConnectionSchema,
  connectionQuerySchema,
} from '../../contract/api/connections.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import type { ConnectionList, ConnectLink, Disconnected } from '../../contract/api/replies/connections.ts';
import type { Caller } from '../../contract/principal.ts';
import type { Runtime } from '../../executor/runtime.ts';
import { isAtCallbackOrigin } from '../../guard/callbacks.ts';
import type { Identity } from '../../guard/identify.ts';
import type { Request, Route } from '../gateway/route.ts';
import { ok } from '../http.ts';
import { readBody, readQuery } from '../input.ts';
import { type Consent, completeConsent, makeLink, redirectUriOf } from './links.ts';
import { readStep } from './steps.ts';
import { connectableSystem, namespacesToConnectIn } from './systems.ts';

/** The routes under `/v1/connections`. Each is about the caller's own user, whatever the caller's role. */

const BODY = { maxBytes: 8192 };

function forUser(route: (runtime: Runtime, request: Request, system: string) => Promise<object>): Route {
  return async (runtime, request) => {
    if (request.identity.caller.user !== undefined) return ok(await route(runtime, request, request.path.system ?? ''));
    const summary = 'A connection belongs to a user, and this request names none.';
    return ok(new Refusal('forbidden', summary, "Call with the user's token, Reach-User-Token or Reach-User."));
  };
}

/** The namespace that was asked for, or else the only one, or else the principal's own. */
function chooseNamespace(
  candidates: string[],
  asked: string | undefined,
  { principal }: Identity,
  none: Refusal,
): string | Refusal {
  const meant = asked ?? (candidates.length === 1 ? (candidates[0] as string) : principal.namespace);
  if (candidates.includes(meant)) return meant;
  if (asked !== undefined || candidates.length === 0) return none;
  const next = `Give one of them as namespace: ${candidates.sort().join(', ')}.`;
  return new Refusal('malformed_request', 'Several namespaces have a system of this name.', next);
}

export const begin: Route = forUser(async (runtime, { event, identity }, name): Promise<ConnectLink | Refusal> => {
  const { principal, caller } = identity;
  const body = readBody(event, beginConnectionSchema, BODY);
  if (body instanceof Refusal) return body;
  const { return_url } = body;
  if (!isAtCallbackOrigin(principal, return_url)) {
    const next = "Ask an admin to add it to the key's --callback-origin, or to the JWT settings' callback_origins.";
    return new Refusal('forbidden', `return_url is at ${new URL(return_url).origin}, which is not allowed.`, next);
  }
  const wanted = { tenant: caller.tenant, system: name, namespace: body.namespace };
  const namespaces = await namespacesToConnectIn(runtime.catalog, principal, wanted);
  if (namespaces instanceof Refusal) return namespaces;
  const next = 'Name a system that has abilities and grant: authorization_code.';
  const none = new Refusal('not_found', `There is no system ${clip(name, 100)} with accounts to connect.`, next);
  const namespace = chooseNamespace(namespaces, body.namespace, identity, none);
  if (namespace instanceof Refusal) return namespace;
  const place = { namespace, system: name };
  return {
    expires_at: new Date(Date.now() + CONNECT_SECONDS * 1000).toISOString(),
    connect_url: await makeLink(runtime, event, { ...place, caller, return_url }),
    redirect_uri: redirectUriOf(event, place),
  };
});

export const confirm: Route = forUser(async (runtime, { event, identity }, name) => {
  const body = readBody(event, confirmConnectionSchema, BODY);
  if (body instanceof Refusal) return body;
  const step = await readStep<Consent>(runtime, 'code', body.code);
  if (step instanceof Refusal) return step;
  const { caller, terms } = step.data;
  const placeOf = (one: Caller): string => keysOf({ ...terms, caller: one })[0];
  if (placeOf(caller) !== placeOf(identity.caller)) {
    const summary = 'This code is from a link that was made for another user, or through another key.';
    return new Refusal('forbidden', summary, 'Begin again for this user.');
  }
  if (terms.system.system !== name) {
    return new Refusal('malformed_request', `This code is for ${terms.system.system}.`, 'Confirm it at that system.');
  }
  const wanted = { tenant: caller.tenant, system: name, namespace: terms.namespace };
  const namespaces = await namespacesToConnectIn(runtime.catalog, identity.principal, wanted);
  if (namespaces instanceof Refusal) return namespaces;
  const used = await step.use();
  if (used) return used;
  const result = await completeConsent(runtime, step.data);
  if (!('refusal' in result)) return result;
  if (!result.spent) await step.release();
  return result.refusal;
});

export const list: Route = forUser(
  async ({ connector, catalog }, { identity: { caller } }): Promise<ConnectionList> => ({
    connections: await (await connector.accounts()).list(caller, ({ namespace, system: { system } }) =>
      connectableSystem(catalog, caller.tenant, { namespace, system }),
    ),
  }),
);

export const disconnect: Route = forUser(
  async ({ connector, log }, { event, identity }, system): Promise<Disconnected | Refusal> => {
    const { caller } = identity;
    const query = readQuery(event, connectionQuerySchema);
    if (query instanceof Refusal) return query;
    const accounts = await connector.accounts();
    const summary = `${caller.user} has no connection to ${clip(system, 100)}.`;
    const none = new Refusal('not_found', summary, 'GET /v1/connections lists those that there are.');
    const namespace = chooseNamespace(await accounts.namespacesOf(caller, system), query.namespace, identity, none);
    if (namespace instanceof Refusal) return namespace;
    const problem = await accounts.disconnect(caller, namespace, system);
    const revoked = problem === undefined;
    log.line('account_disconnected', {
      tenant: caller.tenant,
      principal: caller.name,
      user: caller.user,
      namespace,
      system,
      revoked,
    });
    const warning =
      problem && `The tokens were deleted, but not revoked. ${problem} Withdraw the access in ${system} itself.`;
    return { system, namespace, revoked, warning };
  },
);
