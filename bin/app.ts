import { App, Stack } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { AgentReach, type AgentReachProps } from '../lib/index.ts';

// npx cdk deploy -c stack=AgentReachStaging -c retentionDays=30
const app = new App();
const EMBEDDINGS = ['embeddingsUrl', 'embeddingsModel', 'embeddingsDimensions', 'embeddingsKeySecret'];
const OPTIONS = ['stack', 'retentionDays', ...EMBEDDINGS, 'restoredLedger', 'restoredRegistry'];
// The CDK's own context has a colon in its names, but for these.
const OF_THE_CDK = /:|^(cli-telemetry|acknowledged-issue-numbers)$/;
const stray = Object.keys(app.node.getAllContext()).find((name) => !OPTIONS.includes(name) && !OF_THE_CDK.test(name));
if (stray) throw new Error(`-c takes ${OPTIONS.join(', ')}, not ${stray}. Other options need your own CDK app.`);

const retentionDays = app.node.tryGetContext('retentionDays');
const stack = new Stack(app, app.node.tryGetContext('stack') ?? 'AgentReach', {
  description: "Agent-Reach: the layer through which AI agents act on a company's systems.",
});
new AgentReach(stack, 'Reach', {
  retentionDays: retentionDays === undefined ? undefined : Number(retentionDays),
  restored: { ledger: app.node.tryGetContext('restoredLedger'), registry: app.node.tryGetContext('restoredRegistry') },
  embeddings: embeddingsIn(stack),
});

function embeddingsIn(scope: Stack): AgentReachProps['embeddings'] {
  const given = EMBEDDINGS.map((name) => scope.node.tryGetContext(name));
  if (given.every((value) => value === undefined)) return undefined;
  const [url, model, dimensions, secret] = given;
  // The secret's name, or its whole ARN.
  const find = secret?.startsWith('arn:') ? Secret.fromSecretCompleteArn : Secret.fromSecretNameV2;
  return {
    url,
    model,
    dimensions: dimensions === undefined ? undefined : Number(dimensions),
    apiKey: secret === undefined ? undefined : find(scope, 'EmbeddingsKey', secret),
  };
}
