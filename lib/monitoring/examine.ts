import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { BucketError } from '../aws/file-bucket.ts';
import type { Environment } from '../aws/settings.ts';
import { openProbe, type Probe } from '../connectors/probe.ts';
import type { System } from '../contract/catalog/system.ts';
import type { Runtime } from '../executor/runtime.ts';

/** What `doctor` asks of the step function, since the admin function has neither the gateway's network nor its credentials. */
export type ExamRequest = {
  systems?: { namespace: string; version: string }[];
  secrets?: { namespace: string; name: string }[];
  bucket?: true;
};

/** In the order of the request, with null for what there was no time for. It never holds a secret's value. */
export type Exam = {
  systems: (Probe | null)[];
  secrets: ({ found: boolean } | { error: string } | null)[];
  /** What the gateway could not do with the files' bucket, and why. */
  bucket_fault?: string;
};

export type Examine = (request: ExamRequest) => Promise<Exam>;

const PROBE_MS = 4000;
const BUCKET_MS = 10_000;

/**
 * Only a write shows that the bucket works: to a function that may not list it, a missing object looks like a refusal.
 * This function may delete nothing, so it always writes the same few bytes, under an id that no file can have.
 */
async function probeBucket({ ledger }: Runtime): Promise<string | undefined> {
  const files = await ledger.files();
  let doing = 'store a file';
  async function roundTrip(): Promise<undefined> {
    const stored = await files.bytes.store('doctor', [Buffer.from('Written by agent-reach doctor.')]);
    doing = 'read back a file that it had stored';
    await files.bytes.read({ file_id: 'doctor', content_type: 'text/plain', ...stored });
  }
  const failure = roundTrip().catch((error) => {
    if (!(error instanceof BucketError)) throw error;
    return (error.cause as Error | undefined)?.name ?? 'refused';
  });
  const cause = await Promise.race([failure, sleep(BUCKET_MS, `no answer in ${BUCKET_MS / 1000} s`, { ref: false })]);
  return cause && `${doing} (${cause})`;
}

export async function examine(
  runtime: Runtime,
  env: Environment,
  request: ExamRequest,
  deadline: number,
): Promise<Exam> {
  const { catalog, network, readSecret } = runtime;
  // A probe that was cut short would call a sound system unreachable.
  const inTime =
    <Given, Result>(work: (given: Given) => Promise<Result>) =>
    async (given: Given): Promise<Result | null> =>
      Date.now() + PROBE_MS > deadline ? null : work(given);
  const probeSystem = openProbe(network, env);
  const probe = inTime(async ({ namespace, version }: { namespace: string; version: string }) =>
    probeSystem(namespace, await catalog.blobs.read<System>('document', version), Date.now() + PROBE_MS),
  );
  const read = inTime(({ namespace, name }: { namespace: string; name: string }) =>
    readSecret(namespace, name).then(
      (value) => ({ found: value !== undefined }),
      (error: Error) => ({ error: error.name }),
    ),
  );
  const [systems, secrets, bucket_fault] = await Promise.all([
    pMap(request.systems ?? [], probe, { concurrency: 50 }),
    pMap(request.secrets ?? [], read, { concurrency: 20 }),
    request.bucket && probeBucket(runtime),
  ]);
  return { systems, secrets, bucket_fault };
}
