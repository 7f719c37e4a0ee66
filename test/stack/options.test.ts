import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { App, CfnParameter, Stack, Stage, Validations } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import { Port, SecurityGroup, SubnetType, Vpc } from 'aws-cdk-lib/aws-ec2';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Alias, Key } from 'aws-cdk-lib/aws-kms';
import { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Topic, TopicPolicy } from 'aws-cdk-lib/aws-sns';
import { AwsSolutionsChecks } from 'cdk-nag';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { ADMIN_ROUTES } from '../../lib/api/admin/api.ts';
import { GATEWAY_ROUTES } from '../../lib/api/gateway/api.ts';
import { openSecrets } from '../../lib/aws/secrets.ts';
import { ENV } from '../../lib/aws/settings.ts';
import { AgentReach } from '../../lib/index.ts';
import { serveAws, serviceError } from '../../lib/local/aws-front.ts';
import { isolateFromAws } from '../../lib/local/isolate.ts';
import { OPTIONS, optionsIn } from '../bundles/synthesize.ts';

isolateFromAws();
const outdir = mkdtempSync(join(tmpdir(), 'reach-cdk-'));
afterAll(() => rmSync(outdir, { recursive: true }));

/** What the options refer to is in the same stack, or `apart` in a platform team's. */
function build(propsIn, apart = false, env = undefined) {
  const app = new App({ outdir });
  const stack = new Stack(app, 'AgentReach', { env });
  const platform = apart ? new Stack(app, 'Platform', { env }) : stack;
  return { stack, platform, reach: new AgentReach(stack, 'Reach', propsIn(platform)) };
}

// Template.fromStack throws on a cycle among resources, and the app's synthesis on one among stacks.
function synth(propsIn, apart = false) {
  const built = build(propsIn, apart);
  return { ...built, template: Template.fromStack(built.stack) };
}

const IRELAND = { account: '111111111111', region: 'eu-west-1' };
const inVirginia = (service, resource) => `arn:aws:${service}:us-east-1:111111111111:${resource}`;
const warningsOf = ({ reach }) =>
  reach.node.metadata.flatMap(({ type, data }) =>
    type === 'aws:cdk:warning' ? /ack: agent-reach:(\w+)/.exec(data)[1] : [],
  );

const plain = synth(() => ({}));
const full = synth((scope) => optionsIn(scope));
const all = ({ template }, type) =>
  Object.entries(template.findResources(type.includes('Custom') ? type : `AWS::${type}`)).map(
    ([id, { Properties }]) => ({ id, ...Properties }),
  );
const one = (from, type, id) => all(from, type).find((each) => each.id.startsWith(id));
const named = (resources) => resources.map(({ id }) => /^Reach([A-Z][a-z]+)/.exec(id)[1]).sort();
const statementsOf = (name) => one(full, 'IAM::Policy', `Reach${name}Role`).PolicyDocument.Statement;

test('no option moves or renames anything that holds state', () => {
  const stateful = [
    'DynamoDB::Table',
    'SecretsManager::Secret',
    'SQS::Queue',
    'Logs::LogGroup',
    'SNS::Topic',
    'ApiGatewayV2::Api',
    'Custom::StateMachines',
  ];
  const idsOf = (from) => stateful.flatMap((type) => all(from, type).map(({ id }) => id));
  expect(idsOf(plain)).toMatchInlineSnapshot(`
    [
      "ReachRegistryDF61B579",
      "ReachLedgerC6BBD948",
      "ReachLimitsEE813F4B",
      "ReachAdminKey2C5A6BB7",
      "ReachSigningSecret6B9CA6C6",
      "ReachTokenKeyD07DE8E5",
      "ReachDeadLetters07B40601",
      "ReachQueue826EC1D6",
      "ReachStepLogs95514A2C",
      "ReachGatewayLogs41257818",
      "ReachAdminLogs3939D41B",
      "ReachWorkerLogsC57E45E0",
      "ReachSweeperLogs774A38B7",
      "ReachAccessLogsC595EC1F",
      "ReachAlarms96B44DCF",
      "ReachApi6169122A",
      "ReachMachines6100E990",
    ]
  `);
  expect(idsOf(full)).toEqual(expect.arrayContaining(idsOf(plain)));
  const keysOf = (from) => all(from, 'DynamoDB::Table').map(({ KeySchema, TableName }) => [KeySchema, TableName]);
  expect(keysOf(full)).toEqual(keysOf(plain));
});

describe('a warm gateway gets a new version', () => {
  const versionWith = (propsIn) => {
    const { template } = synth((scope) => ({ concurrency: { warmGateway: 1 }, ...propsIn(scope) }));
    return Object.entries(template.findResources('AWS::Lambda::Version'))[0];
  };
  const idWith = (props) => versionWith(() => props)[0];

  test.each(['registry', 'limits'])('when one restored %s follows another', (kind) => {
    expect(idWith({ restored: { [kind]: 'second' } })).not.toBe(idWith({ restored: { [kind]: 'first' } }));
  });

  test('when a parameter that names a restored table changes', () => {
    const named = (scope) => ({ restored: { registry: new CfnParameter(scope, 'Table').valueAsString } });
    expect(versionWith(named)[1].Properties.Description).toEqual({ Ref: 'Table' });
  });

  test("when a connector's code changes, and not when nothing does", () => {
    const file = join(outdir, 'own.ts');
    const [first, same, second] = [1, 1, 2].map((answer) => {
      writeFileSync(file, `export default { send: () => ${answer} };`);
      return idWith({ connectors: { own: file } });
    });
    expect([same === first, second === first]).toEqual([true, false]);
  });
});

test('every custom resource gives up soon after its function must have ended', () => {
  const { Resources } = synth(OPTIONS.restored).template.toJSON();
  const custom = Object.values(Resources).filter(({ Type }) => Type.startsWith('Custom::'));
  expect(custom).toHaveLength(3);
  for (const { Properties } of custom) {
    const { Timeout } = Resources[Properties.ServiceToken['Fn::GetAtt'][0]].Properties;
    expect(Number(Properties.ServiceTimeout) - Timeout).toSatisfy((spare) => spare > 0 && spare <= 300);
  }
});

describe('cycles', () => {
  // An option only adds references, so none in the whole means none in a part. `warmGateway` and `restored` also move some.
  const but = (...names) => Object.keys(OPTIONS).filter((name) => !names.includes(name));

  test.each([[[]], [['concurrency', 'restored']]])("there is none with another stack's resources, less %j", (less) => {
    expect(() => synth((scope) => optionsIn(scope, but(...less)), true)).not.toThrow();
  });

  test('one would be seen', () => {
    const { stack, reach } = build(() => ({}));
    reach.functions.step.addEnvironment('ADMIN', reach.functions.admin.functionArn);
    expect(() => Template.fromStack(stack)).toThrow(/cycle|circular/i);
  });
});

describe('cdk-nag', () => {
  const findings = (scope) =>
    new AwsSolutionsChecks()
      .validateScope(scope)
      .violations.flatMap(({ ruleName, violatingResources }) =>
        violatingResources.map(({ constructPath }) => `${ruleName} ${constructPath}`),
      );

  test('finds nothing, with no option and with all, and these are all that is suppressed', () => {
    expect([...findings(plain.reach), ...findings(full.reach)]).toEqual([]);
    const suppressed = full.reach.node
      .findAll()
      .flatMap(({ node }) => node.metadata.filter(({ type }) => type === Validations.ACKNOWLEDGED_RULES_METADATA_KEY))
      .flatMap(({ data }) => Object.keys(data).flatMap((id) => /AwsSolutions-(\w+)/.exec(id)?.[1] ?? []));
    expect([...new Set(suppressed)].sort()).toEqual(['APIG4', 'EC23', 'IAM5', 'L1', 'S1', 'SMG4']);
  });

  test('would find a wildcard that has no reason', () => {
    const { reach } = build(() => ({}));
    reach.node.findChild('MachineRole').addToPolicy(new PolicyStatement({ actions: ['s3:*'], resources: ['*'] }));
    expect(findings(reach)).toContainEqual(expect.stringContaining('AwsSolutions-IAM5'));
  });
});

describe('triggers', () => {
  /** The routes that API Gateway would not bring to their own function, or that it may not invoke. */
  function misrouted(from, routes = all(from, 'ApiGatewayV2::Route')) {
    return Object.entries({ Gateway: GATEWAY_ROUTES, Admin: ADMIN_ROUTES }).flatMap(([name, table]) =>
      Object.keys(table).filter((key) => {
        const greedy = ({ RouteKey }) => key.split(' ')[1].startsWith(/^ANY (.*)\{proxy\+\}$/.exec(RouteKey)?.[1]);
        const route = routes.find(greedy) ?? routes.find(({ RouteKey }) => RouteKey === '$default');
        const integration = route && one(from, 'ApiGatewayV2::Integration', route.Target['Fn::Join'][1][1].Ref);
        const target = JSON.stringify(integration?.IntegrationUri);
        const permitted = all(from, 'Lambda::Permission').some(
          ({ Principal, FunctionName }) =>
            Principal.startsWith('apigateway') && JSON.stringify(FunctionName) === target,
        );
        return !(permitted && target.includes(`Reach${name}Function`) && integration.PayloadFormatVersion === '2.0');
      }),
    );
  }

  test("every route reaches its function, the console's, the metadata's and events' too", () => {
    expect([misrouted(plain), misrouted(full)]).toEqual([[], []]);
    const [admin, rest] = all(plain, 'ApiGatewayV2::Route');
    expect(misrouted(plain, [rest])).toEqual(Object.keys(ADMIN_ROUTES));
    expect(misrouted(plain, [admin])).toEqual(
      expect.arrayContaining(['GET /console', 'GET /.well-known/oauth-protected-resource', 'POST /v1/events/{name}']),
    );
  });

  /** The queues that neither an alarm watches as dead letters, nor a function drains with time to spare. */
  function neglected(from, mappings = all(from, 'Lambda::EventSourceMapping'), queues = all(from, 'SQS::Queue')) {
    return named(
      queues.filter(({ id, VisibilityTimeout, RedrivePolicy }) => {
        if (!RedrivePolicy) return !JSON.stringify(all(from, 'CloudWatch::Alarm')).includes(id);
        const mapping = mappings.find(({ EventSourceArn }) => EventSourceArn['Fn::GetAtt'][0] === id);
        return !mapping || VisibilityTimeout < 6 * one(from, 'Lambda::Function', mapping.FunctionName.Ref).Timeout;
      }),
    );
  }

  test('every queue has its consumer and timeouts', () => {
    expect([neglected(plain), neglected(full)]).toEqual([[], []]);
    expect(neglected(plain, [])).toEqual(['Queue']);
    const hasty = all(plain, 'SQS::Queue').map((queue) => ({ ...queue, VisibilityTimeout: 200 }));
    expect(neglected(plain, undefined, hasty)).toEqual(['Queue']);
  });
});

describe('vpc', () => {
  const joined = (from) => named(all(from, 'Lambda::Function').filter(({ VpcConfig }) => VpcConfig));

  test('the functions that call out join it after its endpoints exist, and their code cannot touch it', () => {
    expect([joined(plain), joined(full)]).toEqual([[], ['Admin', 'Gateway', 'Step', 'Worker']]);
    const endpoints = all(full, 'EC2::VPCEndpoint');
    const services = endpoints.map(({ ServiceName }) => /\.([\w-]+)"/.exec(JSON.stringify(ServiceName))[1]).sort();
    expect(services).toEqual(['bedrock-runtime', 'dynamodb', 'lambda', 's3', 'secretsmanager', 'sqs', 'states']);
    const { DependsOn } = full.template.toJSON().Resources[one(full, 'Lambda::Function', 'ReachWorker').id];
    expect(DependsOn).toEqual(expect.arrayContaining(endpoints.map(({ id }) => id)));
    const interfaces = statementsOf('Worker').filter(({ Action }) => Action.includes('ec2:CreateNetworkInterface'));
    expect(interfaces).toMatchObject([
      { Effect: 'Allow', Resource: '*' },
      { Effect: 'Deny', Condition: { ArnLike: { 'lambda:SourceFunctionArn': expect.anything() } } },
    ]);
  });

  test('your own subnets, group and topic are used, and a system can admit the functions', () => {
    const { stack, reach } = build((scope) => {
      const subnetConfiguration = [{ name: 'Inner', subnetType: SubnetType.PRIVATE_ISOLATED }];
      const vpc = new Vpc(scope, 'Vpc', { subnetConfiguration });
      const securityGroups = [new SecurityGroup(scope, 'Ours', { vpc })];
      return { vpc, vpcSubnets: { subnetGroupName: 'Inner' }, securityGroups, alarmTopic: new Topic(scope, 'Pager') };
    });
    new SecurityGroup(stack, 'Database', { vpc: stack.node.findChild('Vpc') }).connections.allowFrom(
      reach,
      Port.POSTGRES,
    );
    const own = { template: Template.fromStack(stack) };
    expect(joined(own)).toEqual(['Gateway', 'Step', 'Worker']);
    const group = { 'Fn::GetAtt': [one(own, 'EC2::SecurityGroup', 'Ours').id, 'GroupId'] };
    const SubnetIds = all(own, 'EC2::Subnet').map(({ id }) => ({ Ref: id }));
    expect(one(own, 'Lambda::Function', 'ReachStep').VpcConfig).toEqual({ SecurityGroupIds: [group], SubnetIds });
    own.template.hasResourceProperties('AWS::EC2::SecurityGroupIngress', {
      SourceSecurityGroupId: group,
      ToPort: 5432,
    });
    Annotations.fromStack(stack).hasWarning('*', Match.stringLikeRegexp('Isolated subnets'));

    const [pager, ...others] = all(own, 'SNS::Topic');
    expect([others, all(own, 'SNS::TopicPolicy')]).toEqual([[], []]);
    own.template.allResourcesProperties('AWS::CloudWatch::Alarm', { AlarmActions: [{ Ref: pager.id }] });
  });
});

describe('encryptionKey', () => {
  const key = one(full, 'KMS::Key', 'Key');
  const arn = { 'Fn::GetAtt': [key.id, 'Arn'] };

  test('encrypts all that is stored, and each role and service that must use it may', () => {
    const { template } = full;
    template.allResourcesProperties('AWS::DynamoDB::Table', { SSESpecification: { KMSMasterKeyId: arn } });
    for (const type of ['SQS::Queue', 'SNS::Topic'])
      template.allResourcesProperties(`AWS::${type}`, { KmsMasterKeyId: arn });
    for (const type of ['SecretsManager::Secret', 'Logs::LogGroup'])
      template.allResourcesProperties(`AWS::${type}`, { KmsKeyId: arn });
    for (const name of ['Gateway', 'Admin', 'Worker', 'Step', 'Sweeper', 'Restored']) {
      const { Action, Condition } = statementsOf(name).find(({ Resource }) => Resource['Fn::GetAtt']?.[0] === key.id);
      expect(Action).toEqual(['kms:Decrypt', 'kms:GenerateDataKey']);
      expect(JSON.stringify(Condition.StringEquals['kms:ViaService'])).toMatch(/dynamodb.*sqs.*secretsmanager.*logs/);
    }
    for (const service of ['"logs.', '"cloudwatch.']) {
      const { Action } = key.KeyPolicy.Statement.find(({ Principal }) => JSON.stringify(Principal).includes(service));
      expect(Action).toEqual(expect.arrayContaining(['kms:Decrypt', 'kms:GenerateDataKey*']));
    }
  });

  test('a credential that is set later is created under it', async () => {
    expect(one(full, 'Lambda::Function', 'ReachAdmin').Environment.Variables[ENV.secretsKey]).toEqual(arn);
    const { url, stop } = await serveAws('id', (operation, { KmsKeyId }) => {
      if (operation !== 'CreateSecret') throw serviceError('ResourceNotFoundException', 'There is none.');
      return { VersionId: `under ${KmsKeyId}` };
    });
    onTestFinished(stop);
    const access = {
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'id',
      AWS_SECRET_ACCESS_KEY: 'x',
      AWS_ENDPOINT_URL: url,
    };
    const env = { ...access, [ENV.awsTimeoutMs]: '30000', [ENV.secretsKey]: 'ours' };
    expect(await openSecrets(env).write('token', 'value')).toBe('under ours');
  });

  test("an imported key's policy is left to its owner, with a warning", () => {
    const { reach } = build((scope) => ({
      encryptionKey: Key.fromKeyArn(scope, 'Key', 'arn:aws:kms:us-east-1:000000000000:key/1'),
    }));
    expect(reach.node.metadata.map(({ data }) => data)).toContainEqual(
      expect.stringContaining("imported key's policy"),
    );
  });
});

describe("a platform team's closed network, topic and bucket, in its own stack", () => {
  function closedIn(scope) {
    const vpc = new Vpc(scope, 'Vpc', { natGateways: 0 });
    const securityGroups = [new SecurityGroup(scope, 'Closed', { vpc, allowAllOutbound: false })];
    return { vpc, securityGroups, vpcEndpoints: true };
  }
  const built = build(
    (scope) => ({
      ...closedIn(scope),
      ...OPTIONS.jwt(),
      alarmTopic: new Topic(scope, 'Pager', { masterKey: new Key(scope, 'PagerKey') }),
      archive: {
        bucket: Bucket.fromBucketAttributes(scope, 'Audit', {
          bucketName: 'audit',
          encryptionKey: Key.fromKeyArn(scope, 'AuditKey', 'arn:aws:kms:eu-west-1:111111111111:key/audit'),
        }),
      },
    }),
    true,
    IRELAND,
  );
  // Policies that come after the construct, one of them for another topic.
  for (const topic of [built.reach.alarmTopic, new Topic(built.platform, 'Other')]) {
    new TopicPolicy(built.platform, `${topic.node.id}Policy`, { topics: [topic], enforceSSL: true });
  }
  const [ours, theirs] = [built.stack, built.platform].map((stack) => ({ template: Template.fromStack(stack) }));
  const toAlarms = ({ Statement }) =>
    Statement.filter(({ Principal }) => Principal.Service === 'cloudwatch.amazonaws.com');

  test('the functions are let out to each endpoint, and to nothing else', () => {
    const rules = [ours, theirs].flatMap((from) => all(from, 'EC2::SecurityGroupEgress'));
    const groups = all(ours, 'EC2::VPCEndpoint').flatMap(({ SecurityGroupIds = [] }) => SecurityGroupIds);
    expect(groups).toHaveLength(4);
    expect(rules).toMatchObject([
      ...groups.map((DestinationSecurityGroupId) => ({ DestinationSecurityGroupId, FromPort: 443, ToPort: 443 })),
      { DestinationPrefixListId: expect.stringMatching(/^pl-/), FromPort: 443, ToPort: 443 },
    ]);
    expect(JSON.stringify(built.stack.node.root.synth().manifest.missing)).toContain(
      'com.amazonaws.eu-west-1.dynamodb',
    );
    expect(all(full, 'EC2::SecurityGroupEgress')).toEqual([]);
  });

  test('a way out that the construct cannot make is warned of', () => {
    expect([built, build(closedIn), full].map(warningsOf)).toEqual([['issuerRoute'], ['tablesEgress'], []]);
  });

  test('alarms may publish to the topic, and use its key', () => {
    const Condition = { StringEquals: { 'aws:SourceAccount': IRELAND.account } };
    expect(all(theirs, 'SNS::TopicPolicy').map(({ PolicyDocument }) => toAlarms(PolicyDocument))).toMatchObject([
      [{ Effect: 'Allow', Action: 'sns:Publish', Resource: { Ref: one(theirs, 'SNS::Topic', 'Pager').id }, Condition }],
      [],
    ]);
    expect(toAlarms(one(theirs, 'KMS::Key', 'PagerKey').KeyPolicy)).toMatchObject([
      { Effect: 'Allow', Action: ['kms:Decrypt', 'kms:GenerateDataKey*'], Condition },
    ]);
  });

  test("an imported topic's policy is left to its owner, with a warning", () => {
    const imported = build((scope) => ({ alarmTopic: Topic.fromTopicArn(scope, 'Pager', inVirginia('sns', 'pager')) }));
    expect(warningsOf(imported)).toEqual(['topicPolicy']);
  });

  test('the sweeper may use the key that the bucket was imported with', () => {
    expect(one(ours, 'IAM::Policy', 'ReachSweeperRole').PolicyDocument.Statement).toContainEqual({
      Effect: 'Allow',
      Action: 'kms:GenerateDataKey',
      Resource: 'arn:aws:kms:eu-west-1:111111111111:key/audit',
    });
  });
});

test('the outputs name the tables in use and the log groups, which a restore needs', () => {
  const output = ({ template }, name) =>
    Object.entries(template.findOutputs('*')).find(([id]) => id.startsWith(`Reach${name}`))[1].Value.Ref;
  for (const name of ['Registry', 'Ledger', 'Limits']) {
    expect(output(plain, `${name}Table`)).toBe(one(plain, 'DynamoDB::Table', `Reach${name}`).id);
  }
  expect(output(full, 'LedgerTable')).toBe(all(full, 'Custom::RestoredTable')[0].id);
  for (const name of ['Gateway', 'Worker', 'Step', 'Sweeper', 'Admin']) {
    expect(output(plain, `${name}LogGroup`)).toBe(one(plain, 'Logs::LogGroup', `Reach${name}Logs`).id);
  }
});

test("the access log is a vended log, under a name that a later stack's will not have", () => {
  const { LogGroupName } = one(plain, 'Logs::LogGroup', 'ReachAccessLogs');
  expect(JSON.stringify(LogGroupName)).toMatch(/\["\/aws\/vendedlogs\/agent-reach\/.*AWS::StackId/);
});

test.each([
  [5, []],
  [20, [expect.stringContaining('Lambda takes 4096')]],
])('a large jwt and %i functions must fit in the environment together', (length, problems) => {
  const { reach } = build((scope) => ({
    jwt: { ...OPTIONS.jwt().jwt, scopes: Array(10).fill('s'.repeat(200)) },
    lambdaFunctions: Array.from({ length }, (_, n) =>
      LambdaFunction.fromFunctionName(scope, `F${n}`, `quote-a-price-${n}`),
    ),
  }));
  expect(reach.functions.gateway.node.validate()).toEqual(problems);
});

test("the clone's app refuses a setting that it does not know", async () => {
  const env = {
    ...process.env,
    CDK_OUTDIR: outdir,
    CDK_CONTEXT_JSON: '{"cli-telemetry":false,"a:b":1,"restoredledger":"x"}',
  };
  const run = promisify(execFile)(process.execPath, ['--import', 'tsx', 'bin/app.ts'], { env });
  await expect(run).rejects.toThrow('restoredRegistry, not restoredledger.');
}, 180_000);

test('a domain is mapped, recorded and given as the URL', () => {
  const { template, reach } = full;
  const DomainName = { Ref: one(full, 'ApiGatewayV2::DomainName', 'Reach').id };
  template.hasResourceProperties('AWS::ApiGatewayV2::ApiMapping', { DomainName, Stage: '$default' });
  template.hasResourceProperties('AWS::Route53::RecordSet', { Name: 'reach.example.com.', Type: 'A' });
  expect(reach.url).toBe('https://reach.example.com');
});

test('the gateway has the memory that it is given', () => {
  expect(one(full, 'Lambda::Function', 'ReachGateway').MemorySize).toBe(1769);
});

test('concurrency is reserved, capped and kept warm where requests arrive', () => {
  const reserved = (name) => one(full, 'Lambda::Function', `Reach${name}`).ReservedConcurrentExecutions;
  expect(['Gateway', 'Step', 'Worker'].map(reserved)).toEqual([200, 50, undefined]);
  expect(all(full, 'Lambda::EventSourceMapping')).toMatchObject([{ ScalingConfig: { MaximumConcurrency: 20 } }]);
  const [{ id, ProvisionedConcurrencyConfig }] = all(full, 'Lambda::Alias');
  expect(ProvisionedConcurrencyConfig).toEqual({ ProvisionedConcurrentExecutions: 2 });
  full.template.hasResourceProperties('AWS::ApiGatewayV2::Integration', { IntegrationUri: { Ref: id } });
});

test('every function moves to a restored ledger once it is adopted, and knows that it is one', () => {
  const [{ id, TableName }] = all(full, 'Custom::RestoredTable');
  for (const name of ['Gateway', 'Admin', 'Worker', 'Step', 'Sweeper']) {
    const { Variables } = one(full, 'Lambda::Function', `Reach${name}`).Environment;
    expect(Variables).toMatchObject({ [ENV.ledgerTable]: { Ref: id }, [ENV.restoredLedger]: TableName });
    expect(JSON.stringify(statementsOf(name))).not.toContain(one(full, 'DynamoDB::Table', 'ReachLedger').id);
  }
});

test('two stages in one account share no name, metric, secret or machine', () => {
  const app = new App({ outdir });
  const [staging, production] = ['Staging', 'Production']
    .map((name) => {
      const stack = new Stack(new Stage(app, name), 'Agents');
      new AgentReach(stack, 'Reach');
      return stack;
    })
    .map((stack) => {
      const { Resources, Outputs } = Template.fromStack(stack).toJSON();
      expect(JSON.stringify(Outputs)).not.toContain('Export');
      // All else is named by CloudFormation, the dashboard and the alarms too.
      const unique = /^(Name|(Table|Queue|Topic|Role|LogGroup|Dashboard|Alarm|Function|Layer)Name)$/;
      const names = Object.values(Resources).flatMap(({ Properties = {} }) =>
        Object.entries(Properties).flatMap(([key, value]) =>
          unique.test(key) && typeof value === 'string' ? value : [],
        ),
      );
      const { Variables } = Object.entries(Resources).find(([id]) => id.startsWith('ReachAdminFunction'))[1].Properties
        .Environment;
      return [...names, ...[ENV.stack, ENV.secretPrefix, ENV.machinePrefix].map((name) => Variables[name])];
    });
  expect(staging).toHaveLength(4);
  expect(staging.filter((name) => production.some((other) => other.startsWith(name)))).toEqual([]);
});

test.each([
  ['need vpc', () => ({ vpcEndpoints: true })],
  ['at least one group', (scope) => ({ ...OPTIONS.vpc(scope), securityGroups: [] })],
  ['nothing on an alias', (scope) => ({ encryptionKey: Alias.fromAliasName(scope, 'Key', 'alias/ours') })],
  ['must be a host name', (scope) => ({ domain: { ...OPTIONS.domain(scope).domain, name: 'https://a.example.com' } })],
  ['is not in the zone', (scope) => ({ domain: { ...OPTIONS.domain(scope).domain, name: 'a.notexample.com' } })],
  ['concurrency.worker must be a whole number, from 2 to 1000', () => ({ concurrency: { worker: 1 } })],
  ['concurrency.gateway must be a whole number, at least 1', () => ({ concurrency: { gateway: 0 } })],
  ['gatewayMemoryMb must be a whole number, from 512', () => ({ gatewayMemoryMb: 128 })],
  ['cannot be more', () => ({ concurrency: { gateway: 1, warmGateway: 2 } })],
  ['not ledgers', () => ({ restored: { ledgers: 'copy' } })],
  ['must be a key', (scope) => ({ encryptionKey: new Key(scope, 'Key').addAlias('alias/ours') })],
  ['encryptionKey must be an IKey', () => ({ encryptionKey: inVirginia('kms', 'key/1') })],
  ['not kmsKey', (scope) => ({ kmsKey: new Key(scope, 'Key') })],
  ['concurrency takes gateway, warmGateway, worker, step, not gatway', () => ({ concurrency: { gatway: 5 } })],
  ['concurrency must be an object', () => ({ concurrency: 5 })],
  ["retentionDays must be a whole number, at least 1, not '30'", () => ({ retentionDays: '30' })],
  ['logRetention must be one of RetentionDays', () => ({ logRetention: 45 })],
  ['redispatch must be a Duration', () => ({ redispatch: 120 })],
  ['alarms.latency must be a Duration', () => ({ alarms: { latency: 2 } })],
  ['embeddings must be true or false', () => ({ embeddings: 'false' })],
  ['embeddings.model is required', () => ({ embeddings: { url: 'https://example.com' } })],
  ['embeddings.url may not be called', () => ({ embeddings: { url: 'http://localhost:8080', model: 'm' } })],
  [
    'embeddings.apiKey must be an ISecret that holds the key.',
    () => ({ embeddings: { url: 'u', model: 'm', apiKey: 'k' } }),
  ],
  ['lambdaFunctions must be a list of IFunction', () => ({ lambdaFunctions: [inVirginia('lambda', 'function:f')] })],
  ['domain.certificate is required', () => ({ domain: { name: 'a.example.com' } })],
  ["restored.ledger must be a table's name", () => ({ restored: { ledger: inVirginia('dynamodb', 'table/copy') } })],
  ["name, not ''", () => ({ restored: { ledger: '' } })],
  ['FIFO', (scope) => ({ alarmTopic: new Topic(scope, 'Pager', { fifo: true }) })],
  [
    "AWS's own key",
    (scope) => ({
      alarmTopic: new Topic(scope, 'Pager', { masterKey: Alias.fromAliasName(scope, 'Key', 'alias/aws/sns') }),
    }),
  ],
  [
    'encryptionKey is in us-east-1',
    (scope) => ({ encryptionKey: Key.fromKeyArn(scope, 'Key', inVirginia('kms', 'key/1')) }),
  ],
  [
    'alarmTopic is in us-east-1',
    (scope) => ({
      alarmTopic: new Topic(new Stack(scope.node.root, 'Far', { env: { region: 'us-east-1' } }), 'Pager'),
    }),
  ],
  [
    'domain.certificate is in us-east-1, and must be in eu-west-1',
    (scope) => ({
      domain: {
        name: 'a.example.com',
        certificate: Certificate.fromCertificateArn(scope, 'Far', inVirginia('acm', 'certificate/1')),
      },
    }),
  ],
])('an option is refused: %s', (cause, propsIn) => {
  expect(() => build(propsIn, false, IRELAND)).toThrow(cause);
});
