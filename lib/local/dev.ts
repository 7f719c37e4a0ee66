import { join, resolve } from 'node:path';
import { ENV } from '../aws/settings.ts';
import { bundleConnectors } from '../connectors/custom/bundle.ts';
import { checkJwtSettings, type JwtOptions, readJwtSettings } from '../contract/api/jwt.ts';
import { isOrigin, ORIGIN_FORM } from '../contract/api/origins.ts';
import { openLog } from '../telemetry/log.ts';
import { inUse, prepareDataFolder } from './data-folder.ts';
import { forkDynamoDb } from './dynamodb-process.ts';
import { checkEmbeddings, embeddingsEnv, type LocalEmbeddings } from './embeddings.ts';
import { expireItems } from './expiry.ts';
import { startHost } from './host.ts';
import { invocationEnv, type LocalLambda } from './invocation.ts';
import { announceDev, DEFAULT_DATA, liveDev } from './locate.ts';
import { openLogFile } from './log-file.ts';
import { rotateTokenKey } from './provision.ts';
import { repeat } from './schedule.ts';
import { startEmbedded } from './services.ts';

export const DEFAULT_PORT = 4100;
const STACK = 'local';
// Each run scans the tables.
const EXPIRY_PAUSE_MS = 30 * 60_000;

export type DevOptions = {
  /** 0 takes any free port. */
  port?: number;
  data?: string;
  /** Replaces the stored admin key. Default: REACH_ADMIN_KEY. */
  adminKey?: string;
  /** Whose JWTs it takes. Default: the JSON in REACH_JWT. */
  jwt?: JwtOptions;
  /** The origins of further pages that may call `/mcp`. */
  mcpOrigins?: string[];
  /** A team's own connectors: the source file of each name. */
  connectors?: Record<string, string>;
  lambda?: LocalLambda;
  /** Its API key, if it needs one, is in REACH_EMBEDDINGS_KEY. */
  embeddings?: LocalEmbeddings;
  /** Runs the check for anomalies on a schedule. */
  anomalyCheck?: boolean;
  rotateTokenKey?: boolean;
};

export type Dev = { url: string; adminKey: string; dataDir: string; logFile: string; stop(): Promise<void> };

/** The whole system on loopback, with its data in one folder. It ends this process if the tables' process dies. */
export async function startDev(options: DevOptions = {}): Promise<Dev> {
  const { port = DEFAULT_PORT, data = DEFAULT_DATA } = options;
  const presetKey = (options.adminKey ?? process.env.REACH_ADMIN_KEY)?.trim() || undefined;
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw new Error(`The port must be a whole number from 0 to 65535, not ${port}.`);
  }
  if (presetKey && !/^[!-~]{1,512}$/.test(presetKey)) {
    throw new Error('REACH_ADMIN_KEY must be at most 512 printable ASCII characters, without spaces.');
  }
  const odd = options.mcpOrigins?.find((origin) => !isOrigin(origin));
  if (odd !== undefined) throw new Error(`--mcp-origin must be ${ORIGIN_FORM}, not ${odd}.`);
  const jwt = options.jwt ? checkJwtSettings(options.jwt) : readJwtSettings(process.env[ENV.jwt]);
  const invocation = invocationEnv(options.lambda);
  const embeddings = checkEmbeddings(options.embeddings);
  const dataDir = prepareDataFolder(resolve(data));
  const other = await liveDev(dataDir);
  if (other) throw inUse(dataDir, other.url);

  const connectors = bundleConnectors(options.connectors ?? {}, join(dataDir, 'connectors'));
  const logFile = join(dataDir, 'dev.log');
  const { write, flush } = openLogFile(logFile);
  const services = await startEmbedded({
    stack: STACK,
    startDynamoDb: (accessKeyId) => forkDynamoDb({ accessKeyId, path: join(dataDir, 'tables') }, die),
    secretsFile: join(dataDir, 'secrets.json'),
    machinesFolder: join(dataDir, 'workflows'),
    filesFolder: join(dataDir, 'files'),
    adminKey: presetKey,
  });
  if (options.rotateTokenKey) await rotateTokenKey(services.env);
  Object.assign(services.env, invocation);
  if (embeddings) {
    Object.assign(
      services.env,
      await embeddingsEnv(services.env, embeddings, process.env.REACH_EMBEDDINGS_KEY?.trim()),
    );
  }
  services.env[ENV.connectors] = connectors;
  // A data folder is put back as a whole.
  services.env[ENV.restoredLedger] = process.env[ENV.restoredLedger];
  services.env[ENV.restoredLimits] = process.env[ENV.restoredLedger];
  services.env[ENV.mcpOrigins] = options.mcpOrigins?.join();
  // No account's quota holds here, so as many requests may wait as on an account with the usual one.
  services.env[ENV.gatewayInstances] = '1000';
  services.env[ENV.jwt] = jwt && JSON.stringify(jwt);
  const host = await startHost(services.env, write, {
    port,
    stepFunctions: services.stepFunctions,
    patrol: options.anomalyCheck,
  }).catch(async (error) => {
    await services.stop();
    if (error.syscall !== 'listen') throw error;
    const cause = error.code === 'EADDRINUSE' ? 'is already in use' : `cannot be used (${error.code})`;
    throw new Error(`Port ${port} ${cause}. Choose another with --port, or any free one with --port 0.`);
  });

  const { adminKey } = services;
  const withdraw = announceDev(dataDir, { url: host.url, key: adminKey });
  const failed = (error: unknown): void => openLog(STACK, write).error('expiry_failed', error);
  const stopExpiry = repeat(() => expireItems(services.env), EXPIRY_PAUSE_MS, failed);
  const leave = (): void => {
    withdraw();
    flush();
  };
  process.once('exit', leave);

  return {
    url: host.url,
    adminKey,
    dataDir,
    logFile,
    async stop() {
      stopExpiry();
      await host.stop();
      process.off('exit', leave);
      leave();
      await services.stop();
    },
  };
}

function die(problem: string): never {
  process.stderr.write(`The embedded DynamoDB is gone: ${problem}. Start again to go on from what was stored.\n`);
  process.exit(1);
}
