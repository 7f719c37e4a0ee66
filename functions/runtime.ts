import type { Context } from 'aws-lambda';
import { cached } from '../lib/aws/cache.ts';
import { clientConfig, withoutRetries } from '../lib/aws/clients.ts';
import { openDynamoDb } from '../lib/aws/dynamodb.ts';
import { type Machines, openMachines } from '../lib/aws/machines.ts';
import { openSealer } from '../lib/aws/sealer.ts';
import { openSecrets } from '../lib/aws/secrets.ts';
import { ENV, type Environment, required, reservedForGateway } from '../lib/aws/settings.ts';
import { openTable } from '../lib/aws/table.ts';
import { digest } from '../lib/base/digest.ts';
import { openNetwork } from '../lib/connectors/network.ts';
import { openConnectors } from '../lib/connectors/protocols.ts';
import { openDiscovery } from '../lib/discovery/discovery.ts';
import { openEmbedder } from '../lib/discovery/meaning/embedder.ts';
import { openFloods } from '../lib/executor/admission/floods.ts';
import { admit } from '../lib/executor/admit.ts';
import { openCallbackSecrets } from '../lib/executor/callback.ts';
import { privacyRulesOf } from '../lib/executor/privacy/request.ts';
import type { Runtime } from '../lib/executor/runtime.ts';
import { openBreakers } from '../lib/guard/breaker.ts';
import { openLoops } from '../lib/guard/loops.ts';
import { openQuotas } from '../lib/guard/quota.ts';
import { openSignIns } from '../lib/guard/sign-ins.ts';
import { openTokens } from '../lib/guard/tokens.ts';
import { openWaiters } from '../lib/guard/waiters.ts';
import { openLines } from '../lib/guard/waiting-lines.ts';
import { openWindows } from '../lib/guard/windows.ts';
import { openCatalog } from '../lib/registry/catalog.ts';
import { readSharedInstances } from '../lib/registry/concurrency.ts';
import { openCredentials } from '../lib/registry/credentials.ts';
import { openKeyUses } from '../lib/registry/key-uses.ts';
import { openPauses } from '../lib/registry/pauses.ts';
import { openPrincipals } from '../lib/registry/principals.ts';
import type { WriteLine } from '../lib/telemetry/log.ts';
import { openWorkflows } from '../lib/workflows/workflows.ts';
import { accessOf } from './caller-access.ts';
import { openStores } from './stores.ts';

/** When attempts must end. The rest of the function's time is for the records and chores that follow them. */
export function deadlineOf(context: Context): number {
  return Date.now() + context.getRemainingTimeInMillis() - 30_000;
}

/** The wiring that the gateway, the worker and the step function share. `forget` drops what they have cached of the registry. */
export function openRuntime(
  env: Environment,
  write: WriteLine,
): { runtime: Runtime; machines: Machines; forget(): void } {
  const config = clientConfig(env, 'DYNAMODB');
  const dynamodb = openDynamoDb(config);
  const registry = openTable(dynamodb, required(env, ENV.registryTable));
  const limits = openTable(dynamodb, required(env, ENV.limitsTable));
  const limitsWithoutRetries = openTable(openDynamoDb(withoutRetries(config)), required(env, ENV.limitsTable));
  const secrets = openSecrets(env);
  const credentials = openCredentials(registry, secrets, required(env, ENV.secretPrefix));
  const sealer = openSealer(secrets, required(env, ENV.tokenKey));
  const machines = openMachines(env);
  const network = openNetwork(env);
  const stores = openStores(dynamodb, env, write);
  const catalog = openCatalog(registry);
  const callbackSecretOf = openCallbackSecrets(secrets, required(env, ENV.signingSecret));
  // A stack's name need not be unique across accounts, and its signing secret is. No principal has an empty name.
  const ids = cached(async () => digest(await callbackSecretOf({ tenant: '', name: '' })).slice(0, 16), { ms: 60_000 });
  const gatewayId = async (): Promise<string> => ids.get('');

  const runtime: Runtime = {
    ...stores,
    catalog,
    discovery: openDiscovery({
      catalog,
      log: stores.log,
      registry,
      embedder: openEmbedder(env),
      hides: async (ability) => (await privacyRulesOf(catalog, ability)) !== undefined,
      accessOf: (identity) => accessOf(runtime, identity),
    }),
    principals: openPrincipals(registry, secrets, required(env, ENV.adminKeySecret), openKeyUses(limits)),
    tokens: openTokens(env, stores.log),
    signIns: openSignIns(limits, () => callbackSecretOf({ tenant: '', name: 'sign-in' }), env[ENV.restoredLimits]),
    pauses: openPauses(registry, stores.ledger.restore),
    windows: openWindows(limits),
    quotas: openQuotas(limitsWithoutRetries),
    breakers: openBreakers(limits),
    lines: openLines(limits),
    waiters: openWaiters(limits, async () => reservedForGateway(env) ?? readSharedInstances(registry)),
    floods: openFloods(),
    loops: openLoops(limits),
    connector: openConnectors(
      {
        readCredential: credentials.read,
        network,
        gatewayId,
        vault: { table: limits, sealer, restore: env[ENV.restoredLimits] || undefined },
      },
      env,
    ),
    network,
    readSecret: credentials.readUnsent,
    credentials,
    sealer,
    callbackSecretOf,
    gatewayId,
    workflows: openWorkflows(() => runtime, machines),
    showInChats: async (run) => (await import('../lib/chat/show.ts')).showInChats(runtime, run),
    admit: (call) => admit(runtime, call),
  };
  const caches = [
    runtime.catalog,
    runtime.discovery,
    runtime.principals,
    runtime.pauses,
    runtime.signIns,
    credentials,
    sealer,
  ];
  return {
    runtime,
    machines,
    forget() {
      for (const cache of caches) cache.forget();
    },
  };
}
