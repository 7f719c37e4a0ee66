import { ADMIN_LIMITS, keysQuerySchema } from '../../contract/admin.ts';
import { newKeySchema, type Principal } from '../../contract/principal.ts';
import { Refusal } from '../../contract/refusal.ts';
import { holds } from '../../guard/permit.ts';
import { type AdminCall, type AdminRoutes, readInput } from './route.ts';

export const keyRoutes: AdminRoutes = {
  'POST /v1/admin/keys': { roles: ['admin'], run: createKey },
  'GET /v1/admin/keys': { roles: ['admin'], run: listKeys },
  'DELETE /v1/admin/keys/{name}': { roles: ['admin'], run: revokeKey },
};

function oversees(admin: Principal, other: Principal): boolean {
  return admin.root ?? (other.tenant === admin.tenant && other.namespace === admin.namespace);
}

/** What `wanted` has that `admin` cannot hand out. */
function overreach(admin: Principal, wanted: Principal): string | undefined {
  if (admin.root) return undefined;
  if (!oversees(admin, wanted)) return `a key outside the tenant ${admin.tenant} and the namespace ${admin.namespace}`;
  if (wanted.writes && !admin.writes) return 'writes';
  if (wanted.asserts_users && !admin.asserts_users) return 'asserts_users';
  if (wanted.calls_per_minute > admin.calls_per_minute) return `more than ${admin.calls_per_minute} calls a minute`;
  if (wanted.calls_per_task > admin.calls_per_task) return `more than ${admin.calls_per_task} calls a task`;
  const origins = admin.callback_origins.map((url) => new URL(url).origin);
  const origin = wanted.callback_origins.find((url) => !origins.includes(new URL(url).origin));
  if (origin) return `callbacks to ${origin}`;
  // Read as a plain permission, a wildcard matches only a wider one. A grant by name always covers writes.
  const grant = wanted.grants.find((grant) => !holds(admin, grant, grant.includes('*') ? 'read' : 'write'));
  return grant && `the grant ${grant}`;
}

async function createKey({ registry, principal: admin, event, record }: AdminCall): Promise<object> {
  const body = readInput(event, newKeySchema);
  if (body instanceof Refusal) return body;
  const wanted = { ...body, tenant: body.tenant ?? admin.tenant, namespace: body.namespace ?? admin.namespace };
  if (Buffer.byteLength(JSON.stringify(wanted)) > ADMIN_LIMITS.principalBytes) {
    const summary = `A key's settings may have ${ADMIN_LIMITS.principalBytes} bytes.`;
    return new Refusal('too_large', summary, 'Cover its grants with fewer wildcards.');
  }
  const beyond = overreach(admin, wanted);
  if (beyond) {
    const next = 'An admin hands out only what its own key has. Ask for less, or ask the first admin.';
    return new Refusal('forbidden', `${admin.name} may not hand out ${beyond}.`, next);
  }
  const created = await registry.principals.create(wanted, admin.name);
  if (!created) {
    return wanted.name === 'admin'
      ? new Refusal('conflict', "The name admin is the first admin's.", 'Choose another name.')
      : new Refusal('conflict', `A key named ${wanted.name} exists.`, 'Choose another name, or revoke that key first.');
  }
  record('key_created', wanted);
  return created;
}

async function listKeys({ registry, principal: admin, event }: AdminCall): Promise<object> {
  const query = readInput(event, keysQuerySchema);
  if (query instanceof Refusal) return query;
  return registry.principals.list((key) => oversees(admin, key), query.cursor);
}

async function revokeKey({ registry, principal: admin, path: { name = '' }, record }: AdminCall): Promise<object> {
  if (name === 'admin') {
    const next = 'Put a new value in its secret in Secrets Manager.';
    return new Refusal('forbidden', "The first admin's key is replaced, not revoked.", next);
  }
  if (!(await registry.principals.revoke(name, (key) => oversees(admin, key)))) {
    return new Refusal('not_found', `There is no key named ${name}.`, 'See `agent-reach keys list` for the names.');
  }
  record('key_revoked', { name });
  return { name, revoked: true };
}
