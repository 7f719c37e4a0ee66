import type { Json } from '../base/json.ts';
import { checkDocument } from '../catalog/document.ts';
import { type Outline, outlineOf, withoutSharedSchemas } from '../catalog/outline.ts';
import type { Refusal } from '../contract/api/refusal.ts';
import type { Batch } from '../contract/api/replies/admin.ts';
import type { System } from '../contract/catalog/system.ts';
import type { AnyAbility } from '../contract/catalog/workflow.ts';
import { profileOf } from '../discovery/index/profile.ts';
import type { PublishDependencies } from './machines.ts';
import type { KeyedProblem } from './plan.ts';
import { refuseCatalog } from './refusals.ts';
import { PROFILES } from './search-index.ts';

/** Checks documents and stores them, in force nowhere. A commit names them all by the batch's id. */
export async function uploadBatch(
  { blobs }: PublishDependencies,
  namespace: string,
  values: Json[],
): Promise<Batch | Refusal> {
  const checked: { document: object; outline: Outline; warnings: KeyedProblem[] }[] = [];
  const faults: KeyedProblem[][] = [];
  for (const [at, value] of values.entries()) {
    const { document, problems, warnings = [] } = await checkDocument(value);
    if (document && problems.length === 0) checked.push({ document, outline: outlineOf(document), warnings });
    else faults.push(problems.map((problem) => ({ ...problem, document: problem.document ?? `document ${at + 1}` })));
  }
  if (faults.length > 0) return refuseCatalog(faults.flat());
  const versions = checked.map(({ document, outline }): [string, object] => [outline.version, document]);
  for (const { document, outline } of checked) {
    if (outline.kind !== 'system' || !outline.shared) continue;
    versions.push([outline.shared.lean_version, withoutSharedSchemas(document as System)]);
  }
  const outlines = checked.map(({ outline }) => outline);
  const profiles = checked.flatMap(({ document, outline: { kind, version } }) =>
    kind === 'ability' ? profileOf(document as AnyAbility, version) : [],
  );
  await blobs.writeMany('document', versions);
  // Only now, since a commit takes it on trust that a batch's documents are stored.
  const batch = await blobs.write(`batch:${namespace}`, outlines);
  await blobs.write(PROFILES, profiles, batch);
  return { batch, checked: checked.map(({ outline, warnings }) => ({ outline, warnings })) };
}
