import { inspect } from 'node:util';
import { type Duration, type IResource, Token } from 'aws-cdk-lib';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import * as z from 'zod';
import { isOrigin, ORIGIN_FORM } from '../contract/api/origins.ts';
import type { AgentReachProps } from './agent-reach.ts';
import type { EmbeddingsProps } from './embeddings.ts';

/**
 * Checks the construct's options at synthesis. Plain JavaScript has no types to catch a wrong one, and many would
 * deploy.
 */

const shown = (value: unknown): string =>
  Construct.isConstruct(value) ? `the construct ${value.node.path}` : inspect(value, { depth: 0 });

function rule(wanted: string, test: (value: unknown) => boolean): z.ZodType {
  const error = ({ input }: { input?: unknown }): string =>
    input === undefined ? `is required, and must be ${wanted}` : `must be ${wanted}, not ${shown(input)}`;
  return z.custom(test, { error });
}

/** Takes every option of `Options`, and no other. */
function group<Options>(shape: Record<keyof NonNullable<Options>, z.ZodType>, required: string[] = []): z.ZodType {
  const rules = Object.entries<z.ZodType>(shape).map(([key, one]) => [
    key,
    required.includes(key) ? one : one.optional(),
  ]);
  const keys = Object.keys(shape).join(', ');
  return z.strictObject(Object.fromEntries(rules), {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `takes ${keys}, not ${issue.keys.join(', ')}`
        : `must be an object with ${keys}, not ${shown(issue.input)}`,
  });
}

const isRecord = (value: unknown): value is object => typeof value === 'object' && !!value && !Array.isArray(value);
const has = (value: unknown, key: string): boolean => isRecord(value) && key in value;
const number = (wanted: string, test: (value: number) => boolean): z.ZodType =>
  rule(wanted, (value) => Number.isFinite(value) && test(value as number));
const whole = (least: number, most = Infinity): z.ZodType =>
  number(
    `a whole number, ${most === Infinity ? `at least ${least}` : `from ${least} to ${most}`}`,
    (value) => Number.isInteger(value) && value >= least && value <= most,
  );
const matching = (wanted: string, pattern: RegExp): z.ZodType =>
  rule(wanted, (value) => typeof value === 'string' && (Token.isUnresolved(value) || pattern.test(value)));
const duration = (least: string, ms: number): z.ZodType =>
  rule(
    `a Duration of at least ${least}, such as Duration.minutes(2)`,
    (value) => has(value, 'toMilliseconds') && (value as Duration).toMilliseconds() >= ms,
  );
const resource = (type: string, key: string): z.ZodType => rule(`an ${type}`, (value) => has(value, key));
const listOf = (value: unknown, key: string): boolean => Array.isArray(value) && value.every((one) => has(one, key));

const flag = rule('true or false', (value) => typeof value === 'boolean');
const text = rule('a string', (value) => typeof value === 'string');
const positive = number('above 0', (value) => value > 0);
const tableName = matching("a table's name", /^[\w.-]{3,255}$/);

const embeddingFlag = rule('true or false, or an object with url and model', (value) => typeof value === 'boolean');
const embeddingServer = group<EmbeddingsProps>(
  {
    url: text,
    model: text,
    dimensions: whole(1),
    // Its value is not shown, since it may be the key itself.
    apiKey: z.custom((value) => has(value, 'secretArn'), 'must be an ISecret that holds the key'),
  },
  ['url', 'model'],
);

export const OPTION_RULES = {
  retentionDays: whole(1),
  logRetention: number('one of RetentionDays', (days) => Token.isUnresolved(days) || days in RetentionDays),
  redispatch: duration('a second', 1000),
  gatewayMemoryMb: whole(512, 10_240),
  concurrency: group<AgentReachProps['concurrency']>({
    gateway: whole(1),
    warmGateway: whole(1),
    worker: whole(2, 1000),
    step: whole(1),
  }),
  vpc: resource('IVpc', 'vpcId'),
  vpcSubnets: rule('a SubnetSelection', isRecord),
  securityGroups: rule('a list of ISecurityGroup', (value) => listOf(value, 'securityGroupId')),
  vpcEndpoints: flag,
  encryptionKey: resource('IKey', 'keyArn'),
  domain: group<AgentReachProps['domain']>(
    {
      name: matching('a host name in lower case, such as reach.example.com', /^([a-z0-9-]+\.)+[a-z0-9-]+$/),
      certificate: resource('ICertificate', 'certificateArn'),
      hostedZone: resource('IHostedZone', 'hostedZoneId'),
    },
    ['name', 'certificate'],
  ),
  // It has a schema of its own, which `dev` shares.
  jwt: rule('an object with issuer and audience', isRecord),
  mcpOrigins: rule(
    `a list in which each is ${ORIGIN_FORM}`,
    (value) =>
      Array.isArray(value) &&
      value.every((one) => isOrigin(one) || (typeof one === 'string' && Token.isUnresolved(one))),
  ),
  alarmTopic: resource('ITopic', 'topicArn'),
  alarms: group<AgentReachProps['alarms']>({
    successRate: number('above 0 and at most 1', (share) => share > 0 && share <= 1),
    latency: duration('a millisecond', 1),
    rateLimited: positive,
    serverErrors: positive,
    approvalBacklog: positive,
    queueAge: duration('a millisecond', 1),
    runbookUrl: text,
  }),
  lambdaFunctions: rule(
    'a list of IFunction, or such a list for each namespace',
    (value) =>
      listOf(value, 'functionArn') ||
      (isRecord(value) && Object.values(value).every((one) => listOf(one, 'functionArn'))),
  ),
  embeddings: z.unknown().superRefine((value, { addIssue }) => {
    const issues = (isRecord(value) ? embeddingServer : embeddingFlag).safeParse(value).error?.issues ?? [];
    for (const { path, message } of issues) addIssue({ code: 'custom', path, message });
  }),
  connectors: z.record(z.string(), text, 'must be an object with the file of each name'),
  archive: group<AgentReachProps['archive']>(
    { bucket: resource('IBucket', 'bucketArn'), prefix: text, after: duration('a millisecond', 1) },
    ['bucket'],
  ),
  anomalyCheck: flag,
  restored: group<AgentReachProps['restored']>({ registry: tableName, ledger: tableName, limits: tableName }),
};
const schema = group<AgentReachProps>(OPTION_RULES);

/** Throws an error that names each wrong option. `region` is the stack's. */
export function checkOptions(props: AgentReachProps, region: string): void {
  const issues = schema.safeParse(props).error?.issues;
  const problems = issues?.map(({ path, message }) => `${path.join('.') || 'AgentReach'} ${message}.`);
  const said = (problems ?? conflictsOf(props, region)).join('\n');
  if (said) throw new Error(said);
}

/** The problems of options that each have the right type, but cannot work as they are set. */
function conflictsOf(props: AgentReachProps, region: string): string[] {
  const { encryptionKey: key, alarmTopic: topic, domain, archive, vpc, concurrency = {} } = props;
  const apiKey = typeof props.embeddings === 'object' ? props.embeddings.apiKey : undefined;
  const elsewhere = (option: string, given?: IResource, arn = ''): string | false => {
    const its = /^arn:[^:]+:\w+:([a-z0-9-]+):/.exec(arn)?.[1] ?? given?.env.region ?? region;
    return its !== region && !Token.isUnresolved(its + region) && `${option} is in ${its}, and must be in ${region}.`;
  };
  return [
    elsewhere('encryptionKey', key, key?.keyArn),
    elsewhere('alarmTopic', topic, topic?.topicArn),
    elsewhere('domain.certificate', domain?.certificate, domain?.certificate.certificateArn),
    elsewhere('archive.bucket', archive?.bucket),
    elsewhere('vpc', vpc),
    elsewhere('embeddings.apiKey', apiKey, apiKey?.secretArn),
    (has(key, 'aliasName') || key?.keyArn.includes(':alias/')) &&
      'encryptionKey must be a key: IAM grants nothing on an alias.',
    topic?.fifo && 'alarmTopic must be a standard topic: alarms cannot publish to a FIFO one.',
    topic?.masterKey?.keyArn.includes(':alias/aws/') &&
      "alarmTopic is encrypted with AWS's own key, which alarms cannot use. Give it a key of yours.",
    (concurrency.warmGateway ?? 0) > (concurrency.gateway ?? Infinity) &&
      'concurrency.warmGateway cannot be more than concurrency.gateway.',
  ].filter((misfit) => typeof misfit === 'string');
}
