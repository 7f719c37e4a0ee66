import { setTimeout as sleep } from 'node:timers/promises';
import type * as z from 'zod';
import { FRESH_MS } from '../../aws/cache.ts';
import { nearest } from '../../base/text.ts';
import { ADMIN_LIMITS, namespaceQuerySchema } from '../../contract/api/admin.ts';
import { pauseSchema } from '../../contract/api/pause.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import type { PauseChange, PauseList } from '../../contract/api/replies/admin.ts';
import { readSystems } from '../../publish/browse.ts';
import { readEntries } from '../../publish/entries.ts';
import { namespaceStateOf, readHead } from '../../registry/head.ts';
import { describeTarget, RESTORING } from '../../registry/pauses.ts';
import { type AdminCall, type AdminRoutes, inNamespace } from './route.ts';

type Body = z.output<typeof pauseSchema>;

export const pauseRoutes: AdminRoutes = {
  'POST /v1/admin/pause': inNamespace(pauseSchema, pause),
  'POST /v1/admin/resume': inNamespace(pauseSchema, resume),
  'GET /v1/admin/pauses': inNamespace(namespaceQuerySchema, (call, _, query) => listOf(call, scopeOf(call, query))),
};

/** The namespace that a request is confined to; none when the first admin names none. */
function scopeOf({ principal }: AdminCall, { namespace }: { namespace?: string }): string | undefined {
  return namespace ?? (principal.root ? undefined : principal.namespace);
}

async function listOf({ registry: { pauses } }: AdminCall, scope: string | undefined): Promise<PauseList> {
  return { pauses: await pauses.list(scope), restoring: (await pauses.isRestoring()) || undefined };
}

async function pause(call: AdminCall, namespace: string, body: Body): Promise<PauseChange | Refusal> {
  const { pauses } = call.registry;
  const home = await findNamespace(call, namespace, body);
  if (home instanceof Refusal) return home;
  const others = (await pauses.list(home)).filter(
    (other) => other.namespace === home && describeTarget(other) !== describeTarget(body),
  );
  if (others.length >= ADMIN_LIMITS.pausesPerNamespace && !('writes' in body)) {
    const summary = `A namespace holds at most ${ADMIN_LIMITS.pausesPerNamespace} pauses.`;
    return new Refusal('too_large', summary, 'Pause all writes, or resume some abilities and pause their system.');
  }
  const made = { ...body, namespace: home, by: call.principal.name, at: new Date().toISOString() };
  await pauses.pause(made);
  call.record('pause', { what: describeTarget(body), namespace: home, reason: body.reason });
  return { pause: made, ...(await listOf(call, scopeOf(call, body))) };
}

/** The namespace of what is to be paused. A misspelt name must not look like a stop that holds. */
async function findNamespace(call: AdminCall, namespace: string, body: Body): Promise<string | undefined | Refusal> {
  const { table, blobs } = call.registry;
  const scope = scopeOf(call, body);
  if ('system' in body) {
    const ids = (await readSystems(call.registry, namespace)).map(({ id }) => id);
    return ids.includes(body.system) ? namespace : refuseMissing('system', body.system, ids, namespace);
  }
  const head = await readHead(table);
  if ('writes' in body) {
    if (scope === undefined || scope === call.principal.namespace || namespaceStateOf(head, scope)) return scope;
    const names = head.namespaces.map((state) => state.namespace);
    return refuseMissing('namespace', scope, names);
  }
  const entries = (await readEntries(blobs, head)).filter((entry) => scope === undefined || entry.namespace === scope);
  const ids = entries.map(({ ability_id }) => ability_id);
  return entries[ids.indexOf(body.ability)]?.namespace ?? refuseMissing('ability', body.ability, ids, scope);
}

function refuseMissing(kind: string, name: string, names: string[], namespace?: string): Refusal {
  const near_matches = nearest(name, names, 3);
  const summary = `There is no ${kind} ${name}${namespace ? ` in the namespace ${namespace}` : ''}. Nothing was paused.`;
  const next = near_matches.length > 0 ? `Did you mean ${near_matches.join(' or ')}?` : 'Check the name and namespace.';
  return new Refusal(kind === 'ability' ? 'unknown_ability' : 'not_found', summary, next, { near_matches });
}

/** Looks among the pauses and not in the catalog, which may have dropped what they name. */
async function resume(call: AdminCall, namespace: string, body: Body): Promise<PauseChange | Refusal> {
  const { pauses } = call.registry;
  const scope = scopeOf(call, body);
  const what = describeTarget(body);
  const held = await listOf(call, scope);
  const home = 'system' in body ? namespace : scope;
  const lifted = held.pauses.filter(
    (other) => describeTarget(other) === what && ('ability' in body || other.namespace === home),
  );
  if (!lifted[0]) return refuseResume(what, home, held);
  await awaitChangesSince(call, lifted[0].at);
  await Promise.all(lifted.map(pauses.resume));
  call.record('resume', { what, namespace: lifted[0].namespace, reason: body.reason });
  return { pause: lifted[0], ...(await listOf(call, scope)) };
}

/**
 * An operator pauses, mends a rule or revokes a key, and resumes. Each instance caches those apart from the pauses, so
 * one could see the pause lifted first, and run the held work by the old rule.
 */
async function awaitChangesSince({ registry }: AdminCall, pausedAt: string): Promise<void> {
  const since = new Date(Math.max(Date.parse(pausedAt), Date.now() - FRESH_MS)).toISOString();
  const { changes } = await registry.changes.list(({ change }) => change !== 'pause' && change !== 'resume', {
    since,
    limit: 1,
  });
  const waitMs = changes[0] ? Date.parse(changes[0].at) + FRESH_MS - Date.now() : 0;
  if (waitMs > 0) await sleep(Math.min(waitMs, FRESH_MS));
}

function refuseResume(what: string, home: string | undefined, { pauses: held, restoring }: PauseList): Refusal {
  if (what === describeTarget({ writes: true }) && held.some((other) => other.namespace === undefined)) {
    const next = 'The first admin must resume them, naming no namespace.';
    return new Refusal('forbidden', 'Writes are paused in every namespace.', next);
  }
  const shown = held.slice(0, 10).map((other) => `${describeTarget(other)} in ${other.namespace ?? 'every namespace'}`);
  if (restoring) shown.unshift(`${RESTORING.what} (${RESTORING.reason})`);
  const next = shown.length > 0 ? `Paused now: ${shown.join(', ')}.` : 'Nothing is paused.';
  return new Refusal('not_found', `There is no pause of ${what}${home ? ` in the namespace ${home}` : ''}.`, next);
}
