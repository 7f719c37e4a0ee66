import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import { adminApi } from '../../lib/api/admin/api.ts';
import { failure } from '../../lib/api/admin/failure.ts';
import type { HttpEvent, HttpResult } from '../../lib/api/http.ts';
import { openAccount } from '../../lib/aws/account.ts';
import { clientConfig } from '../../lib/aws/clients.ts';
import { openDynamoDb } from '../../lib/aws/dynamodb.ts';
import { openStepInvoker } from '../../lib/aws/lambda.ts';
import { openMachines } from '../../lib/aws/machines.ts';
import { openSecrets } from '../../lib/aws/secrets.ts';
import { ENV, type Environment, required } from '../../lib/aws/settings.ts';
import { openTable } from '../../lib/aws/table.ts';
import { openEmbedder } from '../../lib/discovery/meaning/embedder.ts';
import { openTokens } from '../../lib/guard/tokens.ts';
import { openLedger } from '../../lib/ledger/ledger.ts';
import type { Examine } from '../../lib/monitoring/examine.ts';
import { openEmbeddings } from '../../lib/publish/embeddings/embeddings.ts';
import { openMachineDefinitions } from '../../lib/publish/machine-definitions.ts';
import { ensurePlanMachine } from '../../lib/publish/machines.ts';
import type { FetchListing } from '../../lib/publish/mirror/listing.ts';
import { refreshAll } from '../../lib/publish/mirror/triggers.ts';
import { type Reconciled, reconcile } from '../../lib/publish/reconcile.ts';
import { noteSharedInstances } from '../../lib/registry/concurrency.ts';
import { openKeyUses } from '../../lib/registry/key-uses.ts';
import { openPauses } from '../../lib/registry/pauses.ts';
import { openRegistry } from '../../lib/registry/registry.ts';
import { openSignOut } from '../../lib/registry/sign-outs.ts';
import { openLog, type WriteLine } from '../../lib/telemetry/log.ts';

// Enough for the call in hand.
const MARGIN_MS = 8000;
// Within the time that the SDK waits for a function's answer.
const EXAM_MS = 13_000;

export function createAdmin(env: Environment, write: WriteLine, invokeStep = openStepInvoker(env)) {
  const log = openLog(required(env, ENV.stack), write);
  const dynamodb = openDynamoDb(clientConfig(env, 'DYNAMODB'));
  const table = openTable(dynamodb, required(env, ENV.registryTable));
  const names = { secretPrefix: required(env, ENV.secretPrefix), adminKeySecret: required(env, ENV.adminKeySecret) };
  const limits = openTable(dynamodb, required(env, ENV.limitsTable));
  const uses = openKeyUses(limits);
  const registry = openRegistry(table, openSecrets(env), names, uses);
  const embedder = openEmbedder(env);
  const embeddings = embedder && openEmbeddings(table, embedder, log);
  // The step function gets a moment past the deadline, to say what it was waiting for.
  const fetchListing: FetchListing = (listing) => invokeStep({ listing }, listing.deadline + 1000);
  const ledger = openLedger(openTable(dynamodb, required(env, ENV.ledgerTable)), env);
  const account = openAccount(env);
  const examine: Examine = (exam) => invokeStep({ exam, deadline: Date.now() + EXAM_MS }, Date.now() + EXAM_MS + 1000);
  const dependencies = {
    ...registry,
    pauses: openPauses(table, ledger.restore),
    machines: openMachines(env),
    machineDefinitions: openMachineDefinitions(env),
    embeddings,
    signOut: openSignOut(limits),
    fetchListing,
    doctor: { account, examine, log },
  };
  const graceMs = Number(required(env, ENV.machineGraceMs));

  async function onSchedule(_event: unknown, context: Context): Promise<Reconciled> {
    const until = Date.now() + context.getRemainingTimeInMillis() - MARGIN_MS;
    const done = await reconcile(dependencies, ledger, graceMs, until);
    if (done.created + done.removed > 0) log.line('machines_reconciled', done);
    return done;
  }

  /** The gateway lets more requests wait once the account's quota has been raised. */
  async function noteConcurrency(): Promise<void> {
    if (account) await noteSharedInstances(table, (await account.readConcurrency()).shared);
  }

  /** Runs every minute. */
  async function onMirror(_event: unknown, context: Context): Promise<{ refreshed: number }> {
    const [changes, tookTurn] = await Promise.all([
      refreshAll(dependencies, Date.now() + context.getRemainingTimeInMillis() - MARGIN_MS),
      embeddings?.catchUp().catch((error) => log.error('embedding_failed', error)),
      ensurePlanMachine(dependencies).catch((error) => log.error('plan_machine_not_created', error)),
      noteConcurrency().catch((error) => log.error('concurrency_not_read', error)),
    ]);
    for (const change of changes) log.line('peers_refreshed', change);
    return { refreshed: changes.length + (tookTurn ? 1 : 0) };
  }

  const onRequest = middy<HttpEvent, HttpResult>({ timeoutEarlyInMillis: 500 })
    .handler(adminApi(dependencies, openTokens(env, log), log))
    .onError(({ event, error }) => {
      const { requestId, http } = event.requestContext;
      log.error('admin_error', error, { request_id: requestId, method: http.method, path: event.rawPath });
      return failure(error, requestId);
    });
  const handler = (event: object, context: Context): Promise<object> => {
    if ('requestContext' in event) return onRequest(event as HttpEvent, context);
    // Whatever is not a request comes from a schedule.
    return ('duty' in event && event.duty === 'mirror' ? onMirror : onSchedule)(event, context);
  };
  return { handler, onRequest, forget: registry.principals.forget };
}
