import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Aws, Duration, NestedStack, Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { afterAll, describe, expect, test } from 'vitest';
import { createAdmin } from '../../functions/admin/create.ts';
import { createStep } from '../../functions/step/create.ts';
import { ENV } from '../../lib/aws/settings.ts';
import { AgentReach, type AgentReachProps } from '../../lib/index.ts';
import { isolateFromAws } from '../../lib/local/isolate.ts';
import { ALARMS } from '../../lib/telemetry/metrics.ts';

isolateFromAws();
const outdir = mkdtempSync(join(tmpdir(), 'reach-cdk-'));
afterAll(() => rmSync(outdir, { recursive: true }));

// Template.fromStack throws on a dependency cycle.
function synth(props?: AgentReachProps, name = 'AgentReach', ids = ['Reach']) {
  const stack = new Stack(new App({ outdir }), name);
  for (const id of ids) new AgentReach(stack, id, props);
  return Template.fromStack(stack);
}

const template = synth();
const all = (type: string, from = template) => Object.entries(from.findResources(`AWS::${type}`));
const one = (type: string, id: string, from = template) => {
  const found = all(type, from).filter(([key]) => key.startsWith(`Reach${id}`));
  expect(found).toHaveLength(1);
  return { id: found[0][0], ...found[0][1].Properties };
};
const environmentOf = (name: string, from = template) => one('Lambda::Function', name, from).Environment.Variables;

/** A resource as a short name: `Ledger`, `Ledger/index/*`, `Credentials`. */
function nameOf(resource: unknown): string {
  const text = JSON.stringify(resource);
  if (text.includes(`:secret:${environmentOf('Admin')[ENV.secretPrefix]}*"`)) return 'Credentials';
  const states = new RegExp(`:(stateMachine|execution):${environmentOf('Admin')[ENV.machinePrefix]}\\*"`).exec(text);
  if (states) return `own ${states[1]}s`;
  if (resource === '*') return '*';
  const id = /"Reach(\w+)[0-9A-F]{8}"/.exec(text)?.[1];
  return id ? id + (/\/(index|files|uploads)\/[*\w]+/.exec(text)?.[0] ?? '') : text;
}

function rightsOf(name: string) {
  const rights: Record<string, string[]> = {};
  for (const { Action, Resource } of one('IAM::Policy', name).PolicyDocument.Statement) {
    for (const resource of [Resource].flat().map(nameOf)) {
      rights[resource] = [...(rights[resource] ?? []), ...[Action].flat().map((action) => action.split(':')[1])].sort();
    }
  }
  return rights;
}

describe('roles', () => {
  const LOGS = ['CreateLogStream', 'PutLogEvents'];
  const answersTasks = { '*': ['SendTaskFailure', 'SendTaskSuccess'] };
  const runsActions = {
    Registry: ['BatchGetItem', 'GetItem'],
    Ledger: ['BatchGetItem', 'GetItem', 'PutItem', 'UpdateItem'],
    'Ledger/index/*': ['Query'],
    'Files/files/*': ['AbortMultipartUpload', 'GetObject', 'PutObject'],
    Limits: ['BatchGetItem', 'GetItem', 'UpdateItem'],
    Credentials: ['GetSecretValue'],
    SigningSecret: ['GetSecretValue'],
    TokenKey: ['GetSecretValue'],
  };

  test('the gateway cannot change the registry or a credential, or reach Step Functions', () => {
    const own = { Queue: ['SendMessage'], AdminKey: ['GetSecretValue'], GatewayLogs: LOGS };
    const uploads = { 'Files/uploads/*': ['DeleteObject', 'GetObject', 'PutObject'] };
    expect(rightsOf('Gateway')).toEqual({ ...runsActions, ...own, ...uploads });
  });

  test('the worker cannot read the admin key', () => {
    const Queue = ['ChangeMessageVisibility', 'DeleteMessage', 'GetQueueAttributes', 'ReceiveMessage', 'SendMessage'];
    const runs = { 'own stateMachines': ['StartExecution'], 'own executions': ['StopExecution'] };
    expect(rightsOf('Worker')).toEqual({ ...runsActions, ...answersTasks, ...runs, Queue, WorkerLogs: LOGS });
  });

  test('the step function runs actions and answers tasks, but starts no execution', () => {
    expect(rightsOf('Step')).toEqual({ ...runsActions, ...answersTasks, Queue: ['SendMessage'], StepLogs: LOGS });
  });

  test("the machines' role is for this deployment's machines, and can only invoke the step function", () => {
    expect(rightsOf('MachineRole')).toEqual({ StepFunction: ['InvokeFunction'] });
    const [trust, ...others] = one('IAM::Role', 'MachineRole').AssumeRolePolicyDocument.Statement;
    expect([trust.Principal, others]).toEqual([{ Service: 'states.amazonaws.com' }, []]);
    expect(nameOf(trust.Condition.ArnLike['aws:SourceArn'])).toBe('own stateMachines');
  });

  test('the admin function makes machines, and can neither read a credential nor change the ledger', () => {
    expect(rightsOf('Admin')).toEqual({
      Registry: ['BatchGetItem', 'BatchWriteItem', 'DeleteItem', 'GetItem', 'PutItem', 'Query', 'UpdateItem'],
      Credentials: ['CreateSecret', 'DeleteSecret', 'PutSecretValue', 'RestoreSecret'],
      AdminKey: ['GetSecretValue'],
      Ledger: ['BatchGetItem'],
      'Ledger/index/due': ['Query'],
      'own stateMachines': ['CreateStateMachine', 'DeleteStateMachine'],
      '*': ['GetAccountSettings', 'ListStateMachines'],
      Alarms: ['ListSubscriptionsByTopic'],
      MachineRole: ['PassRole'],
      StepFunction: ['InvokeFunction'],
      Limits: ['BatchGetItem', 'UpdateItem'],
      AdminLogs: LOGS,
    });
  });

  test('the sweeper reaches no secret', () => {
    expect(rightsOf('Sweeper')).toEqual({
      Ledger: ['BatchGetItem', 'GetItem', 'PutItem'],
      'Ledger/index/*': ['Query'],
      Queue: ['SendMessage'],
      'Files/files/*': ['DeleteObject'],
      'Files/uploads/*': ['DeleteObject'],
      SweeperLogs: LOGS,
    });
  });

  test('nothing else gives rights', () => {
    expect(all('IAM::Role').map(([, role]) => Object.keys(role.Properties))).toEqual(
      Array(6).fill(['AssumeRolePolicyDocument']),
    );
    expect(all('IAM::Policy')).toHaveLength(6);
  });
});

describe('state', () => {
  test('an upgrade replaces no table or secret, and cdk destroy keeps them', () => {
    const kept = [...all('DynamoDB::Table'), ...all('SecretsManager::Secret')];
    expect(kept.map(([id]) => id)).toMatchInlineSnapshot(`
      [
        "ReachRegistryDF61B579",
        "ReachLedgerC6BBD948",
        "ReachLimitsEE813F4B",
        "ReachAdminKey2C5A6BB7",
        "ReachSigningSecret6B9CA6C6",
        "ReachTokenKeyD07DE8E5",
      ]
    `);
    for (const [, resource] of kept) {
      expect(resource).toMatchObject({ DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Retain' });
    }
  });

  test('an upgrade keeps the place of the credentials', () => {
    expect(environmentOf('Gateway')[ENV.secretPrefix]).toMatchInlineSnapshot(`"agent-reach/AgentReach-ac88d430/"`);
  });

  test('tables are on demand, protected and recoverable, and finished actions expire', () => {
    template.allResourcesProperties('AWS::DynamoDB::Table', {
      BillingMode: 'PAY_PER_REQUEST',
      DeletionProtectionEnabled: true,
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
    });
    const ledger = one('DynamoDB::Table', 'Ledger');
    expect(ledger.TimeToLiveSpecification).toEqual({ AttributeName: 'expires', Enabled: true });
    expect(ledger.GlobalSecondaryIndexes[0]).toMatchObject({
      IndexName: 'due',
      Projection: { ProjectionType: 'KEYS_ONLY' },
    });
  });

  test('the admin key is generated, and only its ARN leaves Secrets Manager', () => {
    const secret = one('SecretsManager::Secret', 'AdminKey');
    expect(secret.GenerateSecretString).toEqual({ PasswordLength: 48, ExcludePunctuation: true });
    template.hasOutput('*', { Value: { Ref: secret.id } });
    expect(JSON.stringify(template.toJSON())).not.toContain('resolve:secretsmanager');
  });

  test("no deployment's credentials or machines are within reach of another", () => {
    const stacks = [template, synth({}, 'AgentReach-b'), synth({}, 'T'.repeat(128), ['Reach', 'Other'])];
    const variables = stacks.flatMap((each) => all('Lambda::Function', each)).map(([, f]) => f.Properties.Environment);
    for (const name of [ENV.secretPrefix, ENV.machinePrefix]) {
      const prefixes = [...new Set(variables.flatMap(({ Variables }) => Variables[name] ?? []))];
      expect(prefixes).toHaveLength(4);
      for (const prefix of prefixes) expect(prefixes.filter((other) => other.startsWith(prefix))).toEqual([prefix]);
    }
    template.allResourcesProperties('AWS::SecretsManager::Secret', { Name: Match.absent() });
  });
});

describe('state machines', () => {
  test('an upgrade keeps their prefix, which is also plain text in a nested stack', () => {
    expect(environmentOf('Admin')[ENV.machinePrefix]).toMatchInlineSnapshot(`"AgentReach-ac88d430-c3c64ca8e7_"`);
    const nested = new NestedStack(new Stack(new App({ outdir }), 'Outer'), 'Inner');
    new AgentReach(nested, 'Reach');
    expect(environmentOf('Admin', Template.fromStack(nested))[ENV.machinePrefix]).toMatch(/^Outer[A-Za-z0-9-]+_$/);
  });

  test('the admin function knows their role and function, and reconciles them every hour', () => {
    const variables = environmentOf('Admin');
    expect([ENV.machineRole, ENV.stepFunction].map((name) => nameOf(variables[name]))).toEqual([
      'MachineRole',
      'StepFunction',
    ]);
    const rule = one('Events::Rule', 'Reconcile');
    expect([rule.ScheduleExpression, nameOf(rule.Targets)]).toEqual(['rate(1 hour)', 'AdminFunction']);
  });

  test("the same function refreshes peers' listings every minute", () => {
    const { ScheduleExpression, Targets } = one('Events::Rule', 'Mirror');
    expect([ScheduleExpression, Targets[0].Input]).toEqual(['rate(1 minute)', '{"duty":"mirror"}']);
    expect(nameOf(Targets)).toBe('AdminFunction');
  });

  test("they go with the stack, while the admin's role still has its rights", () => {
    const { Code, Role } = one('Lambda::Function', 'Admin');
    const remover = one('Lambda::Function', 'MachineRemover');
    expect(remover).toMatchObject({ Code, Role, Handler: 'resources.teardown', Timeout: 900 });
    expect(environmentOf('MachineRemover')[ENV.machinePrefix]).toBe(environmentOf('Admin')[ENV.machinePrefix]);
    expect(template.toJSON().Resources[remover.id].DependsOn).toContain(one('IAM::Policy', 'Admin').id);
    template.hasResourceProperties('Custom::StateMachines', { ServiceToken: { 'Fn::GetAtt': [remover.id, 'Arn'] } });
  });
});

describe('functions', () => {
  test.each(Object.entries({ Admin: createAdmin, Step: createStep }))(
    '%s has every setting that it needs',
    (name, create) => {
      const env = Object.fromEntries(Object.keys(environmentOf(name)).map((key) => [key, '1']));
      expect(() => create({ ...env, AWS_REGION: 'us-east-1' }, () => {})).not.toThrow();
    },
  );

  test('all run on Node 24 and arm64, with logs that expire', () => {
    template.resourceCountIs('AWS::Lambda::Function', 6);
    template.allResourcesProperties('AWS::Lambda::Function', {
      Runtime: 'nodejs24.x',
      Architectures: ['arm64'],
      LoggingConfig: { LogGroup: Match.anyValue() },
    });
    template.allResourcesProperties('AWS::Logs::LogGroup', { RetentionInDays: 90 });
  });

  test("the gateway's calls pay for no line of Lambda's own", () => {
    template.hasResourceProperties('AWS::Lambda::Function', {
      Description: 'Agent-Reach gateway',
      LoggingConfig: { LogFormat: 'JSON', SystemLogLevel: 'WARN', ApplicationLogLevel: Match.absent() },
    });
  });

  test('loopback is never allowed on AWS', () => {
    expect(JSON.stringify(template.toJSON())).not.toContain(ENV.allowLoopback);
  });

  test('settings reach the functions that use them', () => {
    expect(environmentOf('Sweeper')).toMatchObject({ [ENV.retentionDays]: '90', [ENV.redispatchMs]: '120000' });
    const tuned = synth({ retentionDays: 7, redispatch: Duration.minutes(5) });
    for (const name of ['Gateway', 'Worker', 'Step', 'Sweeper']) {
      expect(environmentOf(name, tuned)).toMatchObject({ [ENV.retentionDays]: '7', [ENV.redispatchMs]: '300000' });
    }
  });

  test.each([0, 1.5, Number.NaN])('retentionDays %s is refused', (retentionDays) => {
    expect(() => synth({ retentionDays })).toThrow('retentionDays must be a whole number');
  });

  test('admin paths go to the admin function and all others to the gateway, with an access log', () => {
    const routes = all('ApiGatewayV2::Route').map(([, { Properties }]) => {
      const [, integration] = all('ApiGatewayV2::Integration').find(([id]) => JSON.stringify(Properties).includes(id));
      const { IntegrationUri, PayloadFormatVersion } = integration.Properties;
      return [Properties.RouteKey, nameOf(IntegrationUri), PayloadFormatVersion];
    });
    expect(routes).toEqual([
      ['ANY /v1/admin/{proxy+}', 'AdminFunction', '2.0'],
      ['$default', 'GatewayFunction', '2.0'],
    ]);
    template.hasResourceProperties('AWS::ApiGatewayV2::Stage', {
      StageName: '$default',
      AutoDeploy: true,
      AccessLogSettings: { DestinationArn: Match.anyValue() },
    });
  });

  test('the worker takes the queue with partial failures, and has time to finish', () => {
    const queue = one('SQS::Queue', 'Queue');
    const worker = one('Lambda::Function', 'Worker');
    template.hasResourceProperties('AWS::Lambda::EventSourceMapping', {
      EventSourceArn: { 'Fn::GetAtt': [queue.id, 'Arn'] },
      FunctionName: { Ref: worker.id },
      FunctionResponseTypes: ['ReportBatchItemFailures'],
    });
    expect(worker.RecursiveLoop).toBe('Allow');
    expect(queue.VisibilityTimeout).toBeGreaterThanOrEqual(6 * worker.Timeout);
    expect(nameOf(queue.RedrivePolicy.deadLetterTargetArn)).toBe('DeadLetters');
  });

  test('the sweeper runs every minute', () => {
    const rule = one('Events::Rule', 'Sweep');
    expect([rule.ScheduleExpression, nameOf(rule.Targets)]).toEqual(['rate(1 minute)', 'SweeperFunction']);
  });
});

test('every alarm that the code raises, and dead letters, reach the topic', () => {
  const AlarmActions = [{ Ref: one('SNS::Topic', 'Alarms').id }];
  const Dimensions = [{ Name: 'Stack', Value: environmentOf('Gateway')[ENV.stack] }];
  for (const MetricName of Object.keys(ALARMS)) {
    const expected = { Namespace: 'AgentReach', MetricName, Dimensions, Threshold: 1, AlarmActions };
    template.hasResourceProperties('AWS::CloudWatch::Alarm', expected);
  }
  const dead = one('CloudWatch::Alarm', 'DeadLetter');
  expect([nameOf(dead.Dimensions), dead.AlarmActions]).toEqual(['DeadLetters', AlarmActions]);
  expect(one('SNS::TopicPolicy', 'Alarms').PolicyDocument.Statement).toContainEqual(
    expect.objectContaining({ Effect: 'Allow', Principal: { Service: 'cloudwatch.amazonaws.com' } }),
  );
});

test('embeddings let the gateway and the admin function, and no other, invoke one model', () => {
  expect(JSON.stringify(template.toJSON())).not.toContain('bedrock');
  const embedding = synth({ embeddings: true });
  const grants = all('IAM::Policy', embedding).flatMap(([id, { Properties }]) =>
    Properties.PolicyDocument.Statement.filter(({ Action }) => String(Action).includes('bedrock')).map(
      ({ Action, Resource }) => [/^Reach([A-Z][a-z]+)/.exec(id)[1], Action, Resource['Fn::Join'][1].at(-1)],
    ),
  );
  const model = ['bedrock:InvokeModel', '::foundation-model/amazon.titan-embed-text-v2:0'];
  expect(grants.sort()).toEqual([
    ['Admin', ...model],
    ['Gateway', ...model],
  ]);
  for (const name of ['Admin', 'Gateway']) expect(environmentOf(name, embedding)[ENV.embeddings]).toBe('true');
});

test('a server of embeddings is reached from the VPC, and only those that ask it may read its key', () => {
  const stack = new Stack(new App({ outdir }), 'AgentReach');
  const server = { url: 'https://models.example.com/v1', model: 'small' };
  const apiKey = Secret.fromSecretNameV2(stack, 'Key', 'embeddings-key');
  new AgentReach(stack, 'Reach', { vpc: new Vpc(stack, 'Vpc'), embeddings: { ...server, apiKey } });
  const made = Template.fromStack(stack);
  const readers = all('IAM::Policy', made).filter((policy) => JSON.stringify(policy).includes('embeddings-key'));
  expect(readers.map(([id]) => /^Reach([A-Z][a-z]+)/.exec(id)[1]).sort()).toEqual(['Admin', 'Gateway']);
  for (const name of ['Admin', 'Gateway']) {
    expect(JSON.parse(environmentOf(name, made)[ENV.embeddings])).toEqual({ ...server, keySecret: 'embeddings-key' });
    expect(one('Lambda::Function', name, made).VpcConfig).toBeDefined();
  }
  expect(JSON.stringify(made.toJSON())).not.toContain('bedrock');
});

test('jwt reaches the functions that identify callers, is checked, and may hold a value of the deployment', () => {
  const jwt = { issuer: 'https://login.example.com', audience: 'reach' };
  const trusting = synth({ jwt });
  for (const name of ['Gateway', 'Admin']) expect(JSON.parse(environmentOf(name, trusting)[ENV.jwt])).toEqual(jwt);
  expect(() => synth({ jwt: { ...jwt, algorithms: ['HS256'] } })).toThrow('jwt.algorithms');
  expect(() => synth({ jwt: { ...jwt, scopes: Array(20).fill('s'.repeat(200)) } })).toThrow('2500 bytes');
  const later = synth({ jwt: { ...jwt, issuer: `https://login.${Aws.REGION}.example.com` } });
  expect(JSON.stringify(environmentOf('Gateway', later)[ENV.jwt])).toContain('AWS::Region');
  trusting.hasResourceProperties('AWS::IAM::Policy', {
    PolicyDocument: {
      Statement: Match.arrayWith([
        Match.objectLike({
          Condition: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': ['used#*', 'signout#*'] } },
        }),
      ]),
    },
  });
});
