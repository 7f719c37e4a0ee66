import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { numbered, systemAt } from './catalog.ts';
import { newFolder } from './processes.ts';
import { planOf, type Stocked, TASK, WORKFLOW } from './stocked.ts';

/** It must print `expected`. `input` goes to its standard input. */
export type Command = { name: string; args: string[]; expected: string; input?: string };

/** Every kind of command, with files that grow with the `size` of the gateway. They can be run again in this order. */
export function commandsFor(dev: Stocked, systemUrl: string, size: number): Command[] {
  const folder = newFolder();
  function file(name: string, content: string | Buffer): string {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  }
  const yaml = (documents: object[]): string => documents.map((document) => stringify(document)).join('---\n');
  const each = <T>(count: number, make: (at: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));
  const lines = (values: object[]): string => values.map((value) => `${JSON.stringify(value)}\n`).join('');

  const documents = [systemAt(systemUrl), ...dev.abilities];
  const catalog = file('catalog.yaml', yaml(documents));
  const edited = file('edited.yaml', yaml(documents.with(-1, { ...documents.at(-1), description: 'Finds an order.' })));
  const tried = { params: { order_id: 'SO-1' }, expect: { decision: 'allowed' } };
  const cases = each(10 * size, (at) => ({ name: `case ${at}`, ability_id: numbered(at), ...tried }));
  const queries = each(2 * size, (at) => ({ query: `order in region ${at}`, relevant: numbered(at) }));
  const messages = each(2 * size, (id) => ({ jsonrpc: '2.0', id, method: 'ping' }));

  const command = (name: string, expected: string, ...rest: string[]): Command => ({
    name,
    args: [...name.replace(/,.*/, '').split(' '), ...rest],
    expected,
  });
  return [
    command('validate', 'Valid', catalog),
    command('test', 'passed', catalog, '--cases', file('all.cases.yaml', stringify(cases))),
    command('types', numbered(1), catalog),
    command('diff', '1 changed', edited),
    command('apply, no change', 'No changes', catalog),
    command('apply, one change', '1 changed', edited),
    command('rollback', 'revision'),
    command('revisions', 'REVISION'),
    command('graph', 'flowchart', WORKFLOW),
    command('abilities', numbered(1)),
    command('search', numbered(7), 'order in region 7'),
    command('eval', 'nDCG', file('queries.jsonl', lines(queries))),
    command('call', 'PAID', numbered(1), '--param', 'order_id=SO-1'),
    command('plan', 'write.sync', file('plan.yaml', stringify(planOf(5 * size, 'write.sync'))), '--dry-run'),
    command('files put', 'file_', file('scan.bin', Buffer.alloc(100_000 * size))),
    command('actions', 'act_'),
    command('actions show', dev.plan, dev.plan),
    command('approvals', 'write.approved'),
    command('trace, a task', 'read.recorded', TASK),
    command('trace, a workflow', 'write.sync', dev.run),
    command('replay', 'request'),
    command('overview', 'write.sync'),
    command('card', 'Rules', WORKFLOW),
    command('access', 'bench', numbered(1)),
    command('keys list', 'bench'),
    command('doctor', 'can connect'),
    { ...command('mcp', '"result"'), input: lines(messages) },
  ];
}
