import pMap from 'p-map';
import { MAX_DEFINITION_BYTES, type Machines } from '../aws/machines.ts';
import { Refusal } from '../contract/api/refusal.ts';
import type { Entry } from '../contract/catalog/entry.ts';
import type { Workflow } from '../contract/catalog/workflow.ts';
import type { Head } from '../registry/head.ts';
import type { Registry } from '../registry/registry.ts';
import type { Embeddings } from './embeddings/embeddings.ts';
import { readEntries } from './entries.ts';
import type { MachineDefinition, MachineDefinitions } from './machine-definitions.ts';
import type { FetchListing } from './mirror/listing.ts';
import type { KeyedProblem } from './plan.ts';
import { refuseCatalog } from './refusals.ts';

/** The registry, with the other services that a publish needs. */
export type PublishDependencies = Registry & {
  machines: Machines;
  machineDefinitions: MachineDefinitions;
  embeddings?: Embeddings;
  fetchListing: FetchListing;
};

// With the time that moving the head may take, this stays inside the function's own.
const BUILD_MS = 6000;

/**
 * Gives each workflow's entry its machines, and creates those that do not exist. When AWS will not take them all in
 * time, the refusal says how far it got, and the same request goes on from there.
 */
export async function withMachines(
  dependencies: PublishDependencies,
  head: Head,
  entries: Entry[],
): Promise<Entry[] | Refusal> {
  const { blobs, machineDefinitions } = dependencies;
  const workflows = entries.filter(({ system }) => system === undefined);
  if (workflows.length === 0) return entries;

  // Every machine's name depends on the role and the step function. If the undo machine's is unchanged, so are the
  // others.
  const undo = machineDefinitions.undo.arn;
  const inForce = (await readEntries(blobs, head)).filter(({ machines }) => machines?.undo === undo);
  const machinesOf = new Map(inForce.map(({ version, machines }) => [version, machines]));
  const versions = workflows.map(({ version }) => version).filter((version) => !machinesOf.has(version));
  const documents = await blobs.readMany<Workflow>('document', versions);
  const wanted = documents.map(machineDefinitions.of);

  const problems = documents.flatMap((workflow, at) => excessOf(workflow, wanted[at] as MachineDefinition) ?? []);
  if (problems.length > 0) return refuseCatalog(problems);
  const total = wanted.length + 1;
  const ready = wanted.length > 0 ? await createMachines(dependencies, [machineDefinitions.undo, ...wanted]) : total;
  if (ready < total) {
    const summary = `${ready} of ${total} state machines are ready, and nothing is published until all are.`;
    const details = { retry_after_seconds: 1, machines: { ready, total } };
    return new Refusal('rate_limited', summary, 'Send the same request again, which goes on from here.', details);
  }
  for (const [at, { arn }] of wanted.entries()) machinesOf.set(versions[at] as string, { run: arn, undo });
  return entries.map((entry) => (entry.system ? entry : { ...entry, machines: machinesOf.get(entry.version) }));
}

/** Creates the one machine of all plans, and tells the gateway its name. Once that is done, this costs one read. */
export async function ensurePlanMachine(dependencies: PublishDependencies): Promise<void> {
  const { catalog, machineDefinitions } = dependencies;
  const { arn } = machineDefinitions.plans;
  if ((await catalog.planMachine.read()) === arn) return;
  if ((await createMachines(dependencies, [machineDefinitions.plans])) > 0) await catalog.planMachine.note(arn);
}

function excessOf({ ability_id }: Workflow, { definition }: MachineDefinition): KeyedProblem | undefined {
  const bytes = Buffer.byteLength(definition);
  if (bytes <= MAX_DEFINITION_BYTES) return undefined;
  return {
    key: `ability:${ability_id}`,
    document: `ability ${ability_id}`,
    path: ['steps'],
    message: `these steps make a state machine of ${bytes} bytes, and Step Functions takes at most ${MAX_DEFINITION_BYTES}; move some into a workflow of their own and call it as a step`,
  };
}

/** Gives how many are ready. It stops at the first one that AWS throttles. */
async function createMachines(
  { machines, machineNotes }: PublishDependencies,
  wanted: MachineDefinition[],
): Promise<number> {
  let until = Date.now() + BUILD_MS;
  const notes = await machineNotes.all();

  async function ensure(machineDefinition: MachineDefinition): Promise<boolean> {
    const { arn } = machineDefinition;
    const seen = notes.get(arn);
    if (seen?.ready && !seen.idle_at) return true;
    if (Date.now() > until) return false;
    const note = await machineNotes.claim(arn);
    if (!note || note.ready) return note !== undefined;
    const state = await machines.create(machineDefinition);
    if (state === 'throttled') until = 0;
    if (state === 'created') await machineNotes.markReady(arn);
    return state === 'created';
  }

  return (await pMap(wanted, ensure, { concurrency: 4 })).filter(Boolean).length;
}
