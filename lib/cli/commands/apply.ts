import { stringifyJson } from '../../base/json.ts';
import { clip, counted } from '../../base/text.ts';
import { byLocation, formatProblem } from '../../catalog/problem.ts';
import { type ParsedCatalog, problemsOf, readCatalog, warningsOf } from '../../catalog/read.ts';
import { type Client, GatewayError } from '../../client/client.ts';
import { privateWarnings } from '../addresses.ts';
import { connect } from '../connect.ts';
import { describeGroupEffects } from '../groups.ts';
import { reportMachines } from '../machines.ts';
import { describePolicy } from '../policy-reports.ts';
import { progressOf } from '../progress.ts';
import { delegateTo, type PublishOptions, type PublishResult, publishCatalog } from '../publish.ts';
import type { CommandResult } from '../terminal.ts';
import { invalid } from './validate.ts';

type Options = { vars?: string; prune?: boolean; namespace?: string };

/** Beyond this many, `apply` only counts its changes. */
const LISTED = 50;

export function apply(path: string, options: Options): Promise<CommandResult> {
  return readAndPublish(path, options);
}

export function diff(path: string, options: Options): Promise<CommandResult> {
  return readAndPublish(path, { ...options, dryRun: true });
}

async function readAndPublish(path: string, { vars, ...options }: Options & PublishOptions): Promise<CommandResult> {
  const onProgress = progressOf((done, total) => `Checking: ${done} of ${total} documents.`);
  const delegate = options.dryRun ? undefined : delegateTo(connect, { ...options, onProgress: uploading() });
  const reading = await readCatalog(path, { varsFile: vars, onProgress, delegate });
  // If no document could be read, --prune would treat every published document as removed.
  if (reading.sources.length + reading.broken.length === 0) return invalid(reading.problems, consequenceOf(options));
  try {
    return await publish(await connect(), reading, options);
  } catch (error) {
    if (!(error instanceof GatewayError) || reading.problems.length === 0) throw error;
    return invalid(problemsOf(reading), consequenceOf(options));
  }
}

/** Publishes what was read, and says what changed or why nothing did. */
export async function publish(
  client: Client,
  reading: ParsedCatalog,
  options: PublishOptions = {},
): Promise<CommandResult> {
  const result = await publishCatalog(client, reading, {
    onProgress: uploading(),
    onMachines: reportMachines,
    onEmbedding: (left) => process.stderr.write(`Embedding: ${counted(left, 'ability', 'abilities')} to go.\n`),
    ...options,
  });
  if (result.problems.length > 0) return invalid(result.problems.sort(byLocation), consequenceOf(options));
  const warnings = [
    ...warningsOf(reading).map(formatProblem),
    ...privateWarnings(reading.sources.map(({ document }) => document)),
    ...result.warnings,
  ];
  const changes = describeChanges(result);
  const notes = warnings.map((warning) => `warning: ${warning}`);
  if (result.prunable.length > 0) {
    notes.push(
      `Kept ${counted(result.prunable.length, 'published document')} that this catalog lacks; --prune removes those.`,
    );
  }
  return {
    data: { ...result, warnings },
    lines: [
      ...(options.dryRun || changes.length <= LISTED ? changes : []),
      ...(result.policies ?? []).flatMap(describePolicy),
      ...describeGroupEffects(result.groups ?? []),
      conclude(result, options),
    ],
    notes,
  };
}

function uploading(): PublishOptions['onProgress'] {
  return progressOf((done, total) => `Uploading: ${done} of ${total} documents.`);
}

function consequenceOf({ dryRun }: PublishOptions): string {
  return dryRun ? '' : ' Nothing was published.';
}

function describeChanges({ added, changed, removed }: PublishResult): string[] {
  const label = (key: string): string => key.replace(':', ' ');
  const shown = (value: unknown): string => (value === undefined ? '(absent)' : clip(stringifyJson(value), 200));
  return [
    ...added.map((key) => `+ ${label(key)}`),
    ...changed.flatMap(({ key, fields = [] }) => [
      `~ ${label(key)}`,
      ...fields.map(({ path, before, after }) => `    ${path}: ${shown(before)} -> ${shown(after)}`),
    ]),
    ...removed.map((key) => `- ${label(key)}`),
  ];
}

function conclude(result: PublishResult, { dryRun }: PublishOptions): string {
  const { namespace, revision, added, changed, removed, unchanged } = result;
  const where = `revision ${revision} of namespace ${namespace}`;
  if (added.length + changed.length + removed.length === 0) return `No changes from ${where}.`;
  const counts = `${added.length} added, ${changed.length} changed, ${removed.length} removed, ${unchanged} unchanged`;
  return dryRun ? `Compared with ${where}: ${counts}.` : `Published ${where}: ${counts}.`;
}
