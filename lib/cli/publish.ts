import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import type { Json } from '../base/json.ts';
import { labelsOf } from '../catalog/coverage.ts';
import { checkLinks } from '../catalog/links.ts';
import type { Outline } from '../catalog/outline.ts';
import { byLocation, type Problem } from '../catalog/problem.ts';
import type { Delegate, ParsedCatalog, Passed, Source } from '../catalog/read.ts';
import { type Client, GatewayError } from '../client/client.ts';
import { ADMIN_LIMITS } from '../contract/api/admin.ts';
import type { Publication } from '../contract/api/replies/admin.ts';
import type { AnyAbility } from '../contract/catalog/workflow.ts';
import { type FieldChange, fieldChanges } from '../publish/changes.ts';
import { clashProblem, compare, excessOf, type KeyedProblem, merge } from '../publish/plan.ts';
import { secretWarnings } from '../publish/secret-uses.ts';
import { untilEmbedded } from './embeddings.ts';
import { type GroupEffect, grantWarnings, groupEffectsOf } from './groups.ts';
import { type OnMachines, refusalOf, untilBuilt } from './machines.ts';
import type { PolicyReport } from './policy-reports.ts';
import { type Base, CONCURRENCY, readBase } from './published.ts';
import { tagWarnings } from './tags.ts';
import { type OnProgress, upload } from './uploads.ts';

export type PublishOptions = {
  namespace?: string;
  /** Removes what the namespace has and the catalog lacks. */
  prune?: boolean;
  /** Writes nothing, and gives each changed document's fields. */
  dryRun?: boolean;
  onProgress?: OnProgress;
  /** Called while state machines are still being created. */
  onMachines?: OnMachines;
  /** Called while abilities are still being embedded. */
  onEmbedding?: (unembedded: number) => void;
};

/** Documents are named by keys such as `ability:refund.create` and `system:orders`. */
export type PublishResult = {
  /** With any of these nothing was published. */
  problems: Problem[];
  namespace: string;
  /** The revision now in force. */
  revision: number;
  /** Whether this call made that revision. */
  published: boolean;
  added: string[];
  changed: { key: string; fields?: FieldChange[] }[];
  removed: string[];
  /** Published but not in this catalog: only `prune` would remove these. */
  prunable: string[];
  unchanged: number;
  /** The policies that change, or that cover other abilities than before. Absent when there are none. */
  policies?: PolicyReport[];
  /** The same for groups. */
  groups?: GroupEffect[];
  warnings: string[];
};

// Fewer documents are checked in a moment, and then nothing of a faulty catalog is stored.
const WORTH_DELEGATING = 100;
const ATTEMPTS = 12;

/**
 * The gateway checks all that it stores, so a catalog's new documents need no check here as well. If it refuses any
 * or cannot be asked, it has no answer, and the reading finds every problem and its line by itself.
 */
export function delegateTo(connect: () => Promise<Client>, { namespace, onProgress }: PublishOptions): Delegate {
  return async (documents) => {
    const passed = new Map<string, Passed>();
    if (documents.size < WORTH_DELEGATING) return passed;
    try {
      const client = await connect();
      const base = await readBase(client, namespace);
      const published = new Set(base.outlines.map(({ key }) => key));
      const fresh = [...documents].filter(([key]) => !published.has(key)).map(([, document]) => document);
      if (fresh.length < WORTH_DELEGATING) return passed;
      for (const { batch, checked } of await upload(client, base.namespace, fresh, onProgress)) {
        for (const one of checked) passed.set(one.outline.key, { ...one, batch } as Passed);
      }
    } catch (error) {
      if (!(error instanceof GatewayError)) throw error;
    }
    return passed;
  };
}

/**
 * Publishes what `readCatalog` gave, all or nothing. Every fault of the catalog is in `problems`, those of the reading
 * included; anything else is a GatewayError.
 */
export async function publishCatalog(
  client: Client,
  catalog: Source[] | (Pick<ParsedCatalog, 'sources'> & Partial<ParsedCatalog>),
  options: PublishOptions = {},
): Promise<PublishResult> {
  const reading = {
    problems: [],
    broken: [],
    drafts: [],
    ...(Array.isArray(catalog) ? { sources: catalog } : catalog),
  };
  for (let attempt = 1; ; attempt++) {
    try {
      return await publishOnce(client, reading, options);
    } catch (error) {
      // Someone else published first. Planning again gives what running a moment later would have.
      if (refusalOf(error)?.code !== 'conflict' || attempt === ATTEMPTS) throw error;
      await sleep(Math.random() * 100 * attempt);
    }
  }
}

async function publishOnce(client: Client, reading: ParsedCatalog, options: PublishOptions): Promise<PublishResult> {
  const { sources, problems, broken, drafts } = reading;
  const base = await readBase(client, options.namespace);
  const { namespace, revision } = base;
  const byKey = new Map(sources.map((source) => [source.outline.key, source]));
  const sourcesOf = (keys: string[]): Source[] => keys.map((key) => byKey.get(key) as Source);
  const draftsByKey = new Map(drafts.map((draft) => [draft.linked.key, draft]));
  const locate = ({ key = '', ...problem }: KeyedProblem): Problem => ({
    ...problem,
    ...(byKey.get(key) ?? draftsByKey.get(key))?.locate(problem.path),
  });

  const given = sources.map(({ outline }) => outline);
  const { added, changed, removed: absent } = compare(base.outlines, given);
  const removed = options.prune ? absent : [];
  const merged = merge(base.outlines, given, [...removed, ...broken.filter((key) => !byKey.has(key))]);
  const excess = excessOf(merged, base.room);
  const linked = drafts.map((draft) => draft.linked);
  const found = excess
    ? [{ path: [], message: excess }]
    : [...checkLinks(merged, broken, linked), ...(await findClashes(client, namespace, sourcesOf(added)))];
  const plan: PublishResult = {
    problems: [...problems, ...found.map(locate)].sort(byLocation),
    namespace,
    revision,
    published: false,
    added,
    changed: changed.map((key) => ({ key })),
    removed,
    prunable: options.prune ? [] : absent,
    unchanged: given.length - added.length - changed.length,
    warnings: [],
  };
  if (plan.problems.length > 0) return plan;
  if ([...base.outlines, ...given].some(({ kind }) => kind === 'policy')) {
    Object.assign(plan, await planPolicies(client, base, merged, sources, options));
  }
  plan.warnings.push(...tagWarnings(merged, sources));
  const groups = groupEffectsOf(base.outlines, merged);
  if (groups.length > 0) plan.groups = groups;

  if (options.dryRun) {
    const { secrets } = await client.listSecrets({ namespace });
    const warnings = [
      ...plan.warnings,
      ...secretWarnings(namespace, merged, secrets),
      ...grantWarnings(merged, sources),
    ];
    return { ...plan, changed: await describeChanges(client, base, sourcesOf(changed)), warnings };
  }
  try {
    const wanted = sourcesOf([...added, ...changed]);
    const unsent = wanted.flatMap(({ batch, document }) => (batch ? [] : document));
    const sent = await upload(client, namespace, unsent, options.onProgress);
    const batches = [...new Set([...wanted, ...sent].flatMap(({ batch }) => batch ?? []))];
    const commit = (): Promise<Publication> => client.commit({ namespace, base: revision, batches, removals: removed });
    const done = await untilBuilt(commit, options.onMachines);
    return {
      ...plan,
      revision: done.revision,
      published: done.published,
      warnings: [...plan.warnings, ...(await untilEmbedded(client, done, options.onEmbedding))],
    };
  } catch (error) {
    const refused = refusalOf(error)?.problems as KeyedProblem[] | undefined;
    if (!refused) throw error;
    return { ...plan, problems: refused.map(locate) };
  }
}

async function findClashes(client: Client, namespace: string, added: Source[]): Promise<KeyedProblem[]> {
  const ids = added.flatMap(({ outline }) => (outline.kind === 'ability' ? outline.id : []));
  const problems: KeyedProblem[] = [];
  while (ids.length > 0) {
    const { clashes } = await client.findClashes({ namespace, ability_ids: ids.splice(0, ADMIN_LIMITS.idsPerLookup) });
    problems.push(...clashes.map(clashProblem));
  }
  return problems;
}

async function readDocuments(client: Client, { namespace, revision }: Base, keys: string[]): Promise<Json[]> {
  const documents: Json[] = [];
  while (documents.length < keys.length) {
    const next = keys.slice(documents.length, documents.length + ADMIN_LIMITS.batchDocuments);
    documents.push(...(await client.getDocuments({ namespace, revision, keys: next })).documents);
  }
  return documents;
}

async function describeChanges(client: Client, base: Base, sources: Source[]): Promise<PublishResult['changed']> {
  const keys = sources.map(({ outline }) => outline.key);
  const before = await readDocuments(client, base, keys);
  return sources.map(({ outline, document }, at) => ({
    key: outline.key,
    fields: fieldChanges(before[at], document as Json),
  }));
}

/** Gives outlines what `applies_to` asks about, which those that an earlier release stored lack. `known` may have it. */
async function labellerFor(client: Client, base: Base, known: Outline[] = []): Promise<(some: Outline[]) => Outline[]> {
  const labels = new Map(
    known.map((outline) => [outline.version, outline.kind === 'ability' ? outline.labels : undefined]),
  );
  const lacking = base.outlines.filter((one) => one.kind === 'ability' && !one.labels && !labels.get(one.version));
  const documents = await readDocuments(
    client,
    base,
    lacking.map(({ key }) => key),
  );
  for (const [at, { version }] of lacking.entries())
    labels.set(version, labelsOf(documents[at] as object as AnyAbility));
  return (outlines) =>
    outlines.map((one) => (one.kind === 'ability' && !one.labels ? { ...one, labels: labels.get(one.version) } : one));
}

/** The other namespaces' catalogs, if a policy of the whole deployment changes and the key may read them. */
async function readOthers(client: Client, base: Base, merged: Outline[]): Promise<Outline[][] | undefined> {
  const wideIn = (outlines: Outline[]): string =>
    outlines
      .flatMap((one) => (one.kind === 'policy' && one.scope === 'deployment' ? one.version : []))
      .sort()
      .join();
  if (!base.namespaces || wideIn(base.outlines) === wideIn(merged)) return undefined;
  async function read(namespace: string): Promise<Outline[]> {
    const other = await readBase(client, namespace);
    return (await labellerFor(client, other))(other.outlines);
  }
  const others = base.namespaces.filter((namespace) => namespace !== base.namespace);
  return pMap(others, read, { concurrency: CONCURRENCY });
}

async function planPolicies(
  client: Client,
  base: Base,
  merged: Outline[],
  sources: Source[],
  { dryRun }: PublishOptions,
): Promise<Pick<PublishResult, 'policies' | 'warnings'>> {
  const { compareCoverage, coverageOf, coverageWarnings } = await import('./coverage.ts');
  const [labelled, others] = await Promise.all([labellerFor(client, base, merged), readOthers(client, base, merged)]);
  const after = await coverageOf(labelled(merged), others);
  const policies = compareCoverage(await coverageOf(labelled(base.outlines), others), after);
  return { policies: policies.length > 0 ? policies : undefined, warnings: coverageWarnings(after, sources, !dryRun) };
}
