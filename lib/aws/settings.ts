export type Environment = Record<string, string | undefined>;

/** The environment variables through which the stack, or `dev`, configures a function. */
export const ENV = {
  stack: 'REACH_STACK',
  registryTable: 'REACH_REGISTRY_TABLE',
  ledgerTable: 'REACH_LEDGER_TABLE',
  limitsTable: 'REACH_LIMITS_TABLE',
  queueUrl: 'REACH_QUEUE_URL',
  filesBucket: 'REACH_FILES_BUCKET',
  /** A credential is the secret `<prefix><namespace>/<name>`. */
  secretPrefix: 'REACH_SECRET_PREFIX',
  /** Holds the first admin's key. */
  adminKeySecret: 'REACH_ADMIN_KEY_SECRET',
  /** Holds the random text from which each principal's callback secret derives. */
  signingSecret: 'REACH_SIGNING_SECRET',
  /** Holds the random text under which stored tokens are encrypted. */
  tokenKey: 'REACH_TOKEN_KEY',
  /** The KMS key of the credentials that are created from now on. Without it, Secrets Manager uses its own. */
  secretsKey: 'REACH_SECRETS_KEY',
  /** Names the restore that the ledger comes from. A record that was not written under this name may be out of date. */
  restoredLedger: 'REACH_RESTORED_LEDGER',
  /** The same for the limits table, which holds refresh tokens. */
  restoredLimits: 'REACH_RESTORED_LIMITS',
  /** Starts the name of each of this deployment's state machines, and of no other's. */
  machinePrefix: 'REACH_MACHINE_PREFIX',
  /** The ARNs of the machines' role, and of the function that they invoke. */
  machineRole: 'REACH_MACHINE_ROLE',
  stepFunction: 'REACH_STEP_FUNCTION',
  /** How long a machine must have been out of use before it is removed. */
  machineGraceMs: 'REACH_MACHINE_GRACE_MS',
  retentionDays: 'REACH_RETENTION_DAYS',
  /** How long a queue message may take before the sweeper presumes it lost. */
  redispatchMs: 'REACH_REDISPATCH_MS',
  /** Adds embeddings to the search: `true` for Bedrock's, or an OpenAI-compatible server's settings as JSON. */
  embeddings: 'REACH_EMBEDDINGS',
  /** The JWT settings, as JSON. Without it, only keys are taken. */
  jwt: 'REACH_JWT',
  /** The origins of further pages that may call `/mcp`, with commas between. */
  mcpOrigins: 'REACH_MCP_ORIGINS',
  /** A team's own connectors, as JSON: the file of each name. */
  connectors: 'REACH_CONNECTORS',
  /** What `protocol: lambda` may invoke, as JSON: a list of functions for each namespace, and for `*`. */
  lambdaFunctions: 'REACH_LAMBDA_FUNCTIONS',
  /** Where trails are archived, and how long after an action's end. Without a bucket they are not. */
  archiveBucket: 'REACH_ARCHIVE_BUCKET',
  archivePrefix: 'REACH_ARCHIVE_PREFIX',
  archiveAfterMs: 'REACH_ARCHIVE_AFTER_MS',
  /** The ARN of the topic that alarms go to. Only a deployment on AWS has one. */
  alarmTopic: 'REACH_ALARM_TOPIC',
  /** The instances that are reserved for the gateway. Without it, the gateway shares the account's. */
  gatewayInstances: 'REACH_GATEWAY_INSTANCES',
  /** How many partitions the due and time indexes are spread over. */
  indexShards: 'REACH_INDEX_SHARDS',
  awsTimeoutMs: 'REACH_AWS_TIMEOUT_MS',
  /** `true` lets `private_network` include loopback. Only `dev` sets it. */
  allowLoopback: 'REACH_ALLOW_LOOPBACK',
  /** Loopback ports, with commas between, that no call may reach: the stand-ins' own. */
  blockedPorts: 'REACH_BLOCKED_PORTS',
} as const;

export const EMBEDDING_MODEL = 'amazon.titan-embed-text-v2:0';

export const DEFAULT_RETENTION_DAYS = 90;

export function required(env: Environment, name: string): string {
  const value = env[name];
  if (!value) throw new Error(`The environment variable ${name} is not set.`);
  return value;
}

export function reservedForGateway(env: Environment): number | undefined {
  const instances = env[ENV.gatewayInstances];
  return instances ? Number(instances) : undefined;
}
