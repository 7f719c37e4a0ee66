import { ArnFormat, CfnOutput, Duration, Stack, Validations } from 'aws-cdk-lib';
import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2';
import type { Dashboard } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { Connections } from 'aws-cdk-lib/aws-ec2';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { DEFAULT_RETENTION_DAYS, ENV } from '../aws/settings.ts';
import type { FunctionName } from '../aws/shapes.ts';
import { QUEUE, type TABLES } from '../aws/shapes.ts';
import type { JwtOptions } from '../contract/api/jwt.ts';
import { addAccountAccess } from './account.ts';
import { type AlarmSettings, addAlarms } from './alarms.ts';
import { type ArchiveProps, addArchive } from './archive.ts';
import type { Concurrency } from './concurrency.ts';
import { addConnectors } from './connectors.ts';
import { addDashboard } from './dashboard.ts';
import { addDomain, type DomainProps } from './domain.ts';
import { addEmbeddings, type EmbeddingsProps } from './embeddings.ts';
import { admitLogs } from './encryption.ts';
import { addFileBucket } from './files.ts';
import { addFunction, capitalized } from './functions.ts';
import { addHttpApi } from './http-api.ts';
import { allowInvoking, type LambdaFunctions } from './invocation.ts';
import { addJwt } from './jwt.ts';
import { addMachineAccess, connectMachines } from './machines.ts';
import { addNetwork, type NetworkProps } from './network.ts';
import { checkOptions } from './options.ts';
import { permissionsOf } from './permissions.ts';
import { adoptTables, type RestoredTables } from './restored.ts';
import { addSchedule } from './schedule.ts';
import { addStorage } from './storage.ts';
import { addAlarmTopic } from './topic.ts';
import { addWarmAlias } from './warm.ts';

export type AgentReachProps = NetworkProps & {
  /**
   * How many days a finished action is kept, and its idempotency key remembered. Unfinished ones stay until they end.
   * @default 90
   */
  readonly retentionDays?: number;
  /**
   * How long a queued action may wait for a worker before the sweeper queues it again.
   * @default Duration.seconds(120)
   */
  readonly redispatch?: Duration;
  /**
   * How long logs are kept. They hold the only trail of `audit: log` reads.
   * @default RetentionDays.THREE_MONTHS
   */
  readonly logRetention?: RetentionDays;
  /**
   * Whether search also ranks by meaning: through an OpenAI-compatible server, or with `true` through Amazon Titan Text
   * Embeddings V2 in the stack's region.
   * @default false
   */
  readonly embeddings?: boolean | EmbeddingsProps;
  /**
   * Your own connectors for `protocol: custom`: the TypeScript file of each name. Bundling them needs esbuild.
   * @default none
   */
  readonly connectors?: Record<string, string>;
  /**
   * The only functions that `protocol: lambda` may invoke: a list for every namespace, or a list for each by name.
   * @default none
   */
  readonly lambdaFunctions?: LambdaFunctions;
  /**
   * A bucket to which trails are written, as JSON Lines, before retention ends.
   * @default none
   */
  readonly archive?: ArchiveProps;
  /**
   * Whose JWTs are taken, and what their claims mean.
   * @default - only keys are taken
   */
  readonly jwt?: JwtOptions;
  /**
   * The origins of further pages that may call `/mcp`, such as `https://app.example.com`.
   * @default - loopback, the gateway's own, Claude's and ChatGPT's
   */
  readonly mcpOrigins?: string[];
  /**
   * Whether new actions are checked every minute for loops, bursts of refusals and unusual writes, which raise the alarm `Anomaly`.
   * @default false
   */
  readonly anomalyCheck?: boolean;
  /** The alarms' thresholds, and where their runbook is. */
  readonly alarms?: AlarmSettings;
  /**
   * Where alarms go. If it or its key is imported, their policies must let CloudWatch publish.
   * @default - a new topic
   */
  readonly alarmTopic?: ITopic;
  /**
   * Encrypts the tables, files, queues, secrets, logs and the new alarm topic.
   * @default - keys that AWS owns or manages
   */
  readonly encryptionKey?: IKey;
  /** @default - only API Gateway's own address */
  readonly domain?: DomainProps;
  readonly concurrency?: Concurrency;
  /**
   * The gateway function's memory, and with it its share of a core: a whole one at 1,769. More makes large calls and an
   * instance's first ones quicker, and every call dearer.
   * @default 512
   */
  readonly gatewayMemoryMb?: number;
  /**
   * Tables that were restored from a backup, to use from now on. Follow docs/operate/restore.md.
   * @default none
   */
  readonly restored?: RestoredTables;
};

/**
 * One deployment of Agent-Reach. Its tables, files, generated secrets and logs outlive the stack.
 *
 *     const reach = new AgentReach(stack, 'Reach', { retentionDays: 30 });
 *     reach.alarmTopic.addSubscription(new EmailSubscription('oncall@example.com'));
 */
export class AgentReach extends Construct {
  /** What `REACH_URL` is set to. */
  readonly url: string;
  /** Holds what `REACH_KEY` is first set to. */
  readonly adminKey: ISecret;
  readonly alarmTopic: ITopic;
  readonly dashboard: Dashboard;
  readonly api: HttpApi;
  readonly functions: Record<FunctionName, LambdaFunction>;
  /** The tables in use, which are the restored ones where there are any. */
  readonly tables: Record<keyof typeof TABLES, ITable>;
  /** The functions' security groups, for a system to admit. There are none without `vpc`. */
  readonly connections: Connections;

  constructor(scope: Construct, id: string, props: AgentReachProps = {}) {
    super(scope, id);
    const stack = Stack.of(this);
    checkOptions(props, stack.region);
    const { retentionDays = DEFAULT_RETENTION_DAYS, logRetention = RetentionDays.THREE_MONTHS } = props;
    const redispatchMs = (props.redispatch ?? Duration.seconds(120)).toMilliseconds();
    const { encryptionKey, concurrency = {} } = props;

    // Unique in an account and region, and free of slashes, so that no deployment's prefix starts another's.
    const name = `${stack.stackName}-${this.node.addr.slice(2, 10)}`;
    const secretPrefix = `agent-reach/${name}/`;
    const credentials = stack.formatArn({
      service: 'secretsmanager',
      resource: 'secret',
      resourceName: `${secretPrefix}*`,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });

    const reason = 'The bundles are built for Node 24 and tested on it. A release of this package moves them on.';
    Validations.of(this).acknowledge({ id: 'AwsSolutions-L1', reason });
    const shared = { logRetention, encryptionKey };
    if (encryptionKey) admitLogs(this, encryptionKey);
    const storage = addStorage(this, encryptionKey);
    Object.assign(storage.tables, adoptTables(this, props.restored ?? {}, shared));
    // The admin function calls nothing but AWS, the issuer of JWTs and a server of embeddings.
    const adminJoins = Boolean(props.jwt) || typeof props.embeddings === 'object';
    // It also invokes the step function.
    const invokes = adminJoins || Object.values(props.lambdaFunctions ?? []).flat().length > 0;
    const network = addNetwork(this, props, {
      bedrock: props.embeddings === true,
      lambda: invokes,
      issuer: Boolean(props.jwt),
    });
    const forLedger = {
      [ENV.ledgerTable]: storage.tables.ledger.tableName,
      [ENV.redispatchMs]: String(redispatchMs),
      ...(props.restored?.ledger && { [ENV.restoredLedger]: props.restored.ledger }),
    };
    const forRegistry = {
      [ENV.stack]: name,
      [ENV.registryTable]: storage.tables.registry.tableName,
      [ENV.limitsTable]: storage.tables.limits.tableName,
      [ENV.secretPrefix]: secretPrefix,
      [ENV.adminKeySecret]: storage.adminKey.secretArn,
    };
    const forSweeper = {
      ...forLedger,
      [ENV.stack]: name,
      [ENV.queueUrl]: storage.queue.queueUrl,
      [ENV.retentionDays]: String(retentionDays),
    };
    const forActions = {
      ...forRegistry,
      ...forSweeper,
      [ENV.signingSecret]: storage.signingSecret.secretArn,
      [ENV.tokenKey]: storage.tokenKey.secretArn,
      ...(props.restored?.limits && { [ENV.restoredLimits]: props.restored.limits }),
    };
    const machines = addMachineAccess(this, name);
    const permissions = permissionsOf(storage, credentials, machines);
    // The sweeper calls nothing but AWS.
    const joins = (which: FunctionName): boolean => which !== 'sweeper' && (which !== 'admin' || adminJoins);
    const add = (which: FunctionName, environment: Record<string, string>): LambdaFunction =>
      addFunction(this, which, {
        ...shared,
        environment,
        permissions: permissions[which],
        network: joins(which) ? network : undefined,
        reserved: which === 'gateway' || which === 'step' ? concurrency[which] : undefined,
        memoryMb: which === 'gateway' ? props.gatewayMemoryMb : undefined,
      });
    const step = add('step', forActions);
    const forAdmin = {
      ...forRegistry,
      ...forLedger,
      ...(encryptionKey && { [ENV.secretsKey]: encryptionKey.keyArn }),
      [ENV.machinePrefix]: machines.prefix,
      [ENV.machineRole]: machines.role.roleArn,
      [ENV.stepFunction]: step.functionArn,
      [ENV.machineGraceMs]: String(Duration.minutes(30).toMilliseconds()),
    };
    const functions = {
      gateway: add('gateway', forActions),
      admin: add('admin', forAdmin),
      worker: add('worker', forActions),
      step,
      sweeper: add('sweeper', forSweeper),
    };

    addFileBucket(this, functions, encryptionKey);
    if (props.mcpOrigins?.length) functions.gateway.addEnvironment(ENV.mcpOrigins, props.mcpOrigins.join());
    if (props.jwt) addJwt(props.jwt, [functions.gateway, functions.admin]);
    if (props.archive) {
      const { registry } = storage.tables;
      addArchive(this, props.archive, { sweeper: functions.sweeper, registry, retentionDays, environment: forActions });
    }
    if (props.anomalyCheck) addSchedule(this, 'Patrol', functions.sweeper, { duty: 'patrol' });
    addConnectors(this, props.connectors ?? {}, [functions.gateway, functions.worker, functions.step]);
    allowInvoking(props.lambdaFunctions ?? [], functions);
    if (props.embeddings) addEmbeddings(stack, props.embeddings, [functions.gateway, functions.admin]);
    functions.worker.addEventSourceMapping('Queue', {
      eventSourceArn: storage.queue.queueArn,
      batchSize: QUEUE.batchSize,
      reportBatchItemFailures: true,
      maxConcurrency: concurrency.worker,
    });
    // The next minute's sweep is the retry.
    functions.sweeper.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: Duration.minutes(1) });
    addSchedule(this, 'Sweep', functions.sweeper);
    addSchedule(this, 'Measure', functions.sweeper, { duty: 'measure' });
    addSchedule(this, 'Reconcile', functions.admin, { every: Duration.hours(1) });
    addSchedule(this, 'Mirror', functions.admin, { duty: 'mirror' });
    // The step function fetches peers' listings for it, since that takes a credential.
    functions.admin.addToRolePolicy(
      new PolicyStatement({ actions: ['lambda:InvokeFunction'], resources: [step.functionArn] }),
    );
    connectMachines(this, machines, functions);

    const { warmGateway } = concurrency;
    const gateway = warmGateway ? addWarmAlias(functions.gateway, warmGateway, props.restored) : functions.gateway;
    const domainName = props.domain && addDomain(this, props.domain);
    this.api = addHttpApi(this, { ...shared, name, functions: { gateway, admin: functions.admin }, domainName });
    const watched = { name, deadLetters: storage.deadLetters, functions, api: this.api };
    this.alarmTopic = addAlarmTopic(this, props.alarmTopic, encryptionKey);
    addAccountAccess(functions, this.alarmTopic, concurrency);
    this.dashboard = addDashboard(this, watched, addAlarms(this, watched, this.alarmTopic, props.alarms));
    this.url = props.domain ? `https://${props.domain.name}` : this.api.apiEndpoint;
    this.connections = new Connections({ securityGroups: network?.placement.securityGroups });
    this.adminKey = storage.adminKey;
    this.functions = functions;
    this.tables = storage.tables;

    new CfnOutput(this, 'Url', { value: this.url, description: 'REACH_URL' });
    new CfnOutput(this, 'AdminKeyArn', { value: this.adminKey.secretArn, description: 'Holds the first REACH_KEY' });
    new CfnOutput(this, 'TokenKeyArn', {
      value: storage.tokenKey.secretArn,
      description: 'Give it a new value to rotate it',
    });
    new CfnOutput(this, 'AlarmTopicArn', {
      value: this.alarmTopic.topicArn,
      description: 'Subscribe to hear of alarms',
    });
    // A restore starts from these names.
    for (const [kind, { tableName }] of Object.entries(this.tables)) {
      new CfnOutput(this, `${capitalized(kind)}Table`, { value: tableName });
    }
    for (const [which, { logGroup }] of Object.entries(functions)) {
      new CfnOutput(this, `${capitalized(which)}LogGroup`, { value: logGroup.logGroupName });
    }
  }
}
