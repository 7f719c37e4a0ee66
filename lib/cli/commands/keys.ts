import type { Role } from '../../contract/principal.ts';
import { connect } from '../connect.ts';
import { type Result, table } from '../terminal.ts';

type Options = {
  role?: Role;
  tenant?: string;
  namespace?: string;
  grant?: string[];
  writes?: boolean;
  assertsUsers?: boolean;
  callsPerMinute?: number;
  callsPerTask?: number;
  callbackOrigin?: string[];
};

export async function create(name: string, options: Options): Promise<Result> {
  const { grant, assertsUsers, callsPerMinute, callsPerTask, callbackOrigin, ...same } = options;
  const { key, ...principal } = await (await connect()).createKey({
    name,
    ...same,
    grants: grant,
    asserts_users: assertsUsers,
    calls_per_minute: callsPerMinute,
    calls_per_task: callsPerTask,
    callback_origins: callbackOrigin,
  });
  const notes = ['Keep the key now: it is not shown again.'];
  if (!grant && /agent|approver/.test(principal.role)) notes.push('warning: it has no --grant, so it may do nothing.');
  return { data: { key, ...principal }, notes };
}

export async function list(): Promise<Result> {
  const data = await (await connect()).listKeys();
  const rows = data.keys.map(({ name, role, tenant, namespace, writes, calls_per_minute, grants }) => [
    ...[name, role, tenant, namespace, writes ? 'yes' : 'no', calls_per_minute].map(String),
    grants.join(' '),
  ]);
  const heads = ['NAME', 'ROLE', 'TENANT', 'NAMESPACE', 'WRITES', 'CALLS/MIN', 'GRANTS'];
  return { data, lines: table(heads, rows, 'There are no keys yet.') };
}

export async function revoke(name: string): Promise<Result> {
  const data = await (await connect()).revokeKey(name);
  return { data, lines: [`Revoked ${data.name}.`] };
}
