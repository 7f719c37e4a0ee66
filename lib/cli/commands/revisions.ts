import { connect } from '../connect.ts';
import { reportMachines, untilBuilt } from '../machines.ts';
import { type CommandResult, table } from '../terminal.ts';

export async function rollback({ to, namespace }: { to?: number; namespace?: string }): Promise<CommandResult> {
  const client = await connect();
  const data = await untilBuilt(() => client.rollback({ namespace, revision: to }), reportMachines);
  const { revision, restores, added, changed, removed } = data;
  const where = `revision ${revision} of namespace ${data.namespace}`;
  return {
    data,
    lines: [
      data.published
        ? `Restored revision ${restores} as ${where}: ${added} added, ${changed} changed, ${removed} removed.`
        : `No changes from ${where}.`,
    ],
    notes: data.warnings.map((warning) => `warning: ${warning}`),
  };
}

export async function revisions(query: { before?: number; namespace?: string }): Promise<CommandResult> {
  const data = await (await connect()).listRevisions(query);
  const rows = data.revisions.map(({ revision, at, by, abilities, systems, added, changed, removed, restores }) => [
    ...[revision, at, by, abilities, systems].map(String),
    `+${added} ~${changed} -${removed}${restores === undefined ? '' : ` (restores ${restores})`}`,
  ]);
  const heads = ['REVISION', 'AT', 'BY', 'ABILITIES', 'SYSTEMS', 'CHANGES'];
  return { data, lines: table(heads, rows, `Namespace ${data.namespace} has no revisions.`) };
}
