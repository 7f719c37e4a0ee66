import type { Outline } from '../../catalog/outline.ts';
import { suggest } from '../../catalog/problem.ts';
import { mermaidOf } from '../../catalog/workflow/graph.ts';
import type { Workflow } from '../../contract/catalog/workflow.ts';
import { connect } from '../connect.ts';
import { UsageError } from '../failure.ts';
import { readBase } from '../published.ts';
import type { CommandResult } from '../terminal.ts';

type Options = { catalog?: string; vars?: string; namespace?: string };

export async function graph(id: string, { catalog, vars, namespace }: Options): Promise<CommandResult> {
  const key = `ability:${id}`;
  if (catalog === undefined) {
    if (vars !== undefined)
      throw new UsageError('--vars needs --catalog; a published workflow has its values already.');
    const client = await connect();
    const base = await readBase(client, namespace);
    const { documents } = await client.getDocuments({
      namespace: base.namespace,
      revision: base.revision,
      keys: [key],
    });
    return draw(id, documents[0], base.outlines, `the namespace ${base.namespace}`);
  }
  if (namespace !== undefined)
    throw new UsageError('--namespace is for a published workflow, so it excludes --catalog.');
  const [{ problemsOf, readCatalog }, { invalid }] = await Promise.all([
    import('../../catalog/read.ts'),
    import('./validate.ts'),
  ]);
  const reading = await readCatalog(catalog, { varsFile: vars });
  const problems = problemsOf(reading);
  if (problems.length > 0) return invalid(problems);
  const { document } = reading.sources.find(({ outline }) => outline.key === key) ?? {};
  return draw(
    id,
    document,
    reading.sources.map(({ outline }) => outline),
    catalog,
  );
}

function draw(id: string, document: unknown, outlines: Outline[], where: string): CommandResult {
  const abilities = new Map(outlines.flatMap((outline) => (outline.kind === 'ability' ? [[outline.id, outline]] : [])));
  if (abilities.get(id)?.workflow) {
    const lines = mermaidOf(document as Workflow, abilities);
    return { data: { ability_id: id, mermaid: lines.join('\n') }, lines };
  }
  if (abilities.has(id)) throw new Error(`${id} makes a single call; only a workflow has a graph.`);
  const workflows = [...abilities.values()].flatMap((ability) => (ability.workflow ? ability.id : []));
  throw new Error(`There is no workflow ${id} in ${where}${suggest(id, workflows)}`.replace(/[^?]$/, '$&.'));
}
