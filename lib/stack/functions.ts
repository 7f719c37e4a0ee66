import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { Duration } from 'aws-cdk-lib';
import { type PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, Code, Function as LambdaFunction, RecursiveLoop, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { FUNCTIONS } from '../aws/shapes.ts';
import type { FunctionName } from './permissions.ts';

// Lambda gives CPU in proportion to memory. The admin function holds a whole catalog's outlines while it publishes.
const MEMORY_MB: Record<FunctionName, number> = { gateway: 1024, admin: 1769, worker: 1024, step: 1024, sweeper: 512 };

export type FunctionSettings = {
  environment: Record<string, string>;
  permissions: PolicyStatement[];
  logRetention: RetentionDays;
};

export function bundleOf(name: FunctionName): { runtime: Runtime; architecture: Architecture; code: Code } {
  return {
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    code: Code.fromAsset(dirname(createRequire(import.meta.url).resolve(`#dist/functions/${name}/index.mjs`))),
  };
}

/** One Lambda function from the bundle that the package ships, with a role and a log group of its own. */
export function addFunction(parent: Construct, name: FunctionName, settings: FunctionSettings): LambdaFunction {
  const scope = new Construct(parent, name.charAt(0).toUpperCase() + name.slice(1));
  const logGroup = new LogGroup(scope, 'Logs', { retention: settings.logRetention });
  // Lambda's default role could write to every log group in the account.
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  logGroup.grantWrite(role);
  for (const statement of settings.permissions) role.addToPolicy(statement);

  return new LambdaFunction(scope, 'Function', {
    description: `Agent-Reach ${name}`,
    ...bundleOf(name),
    handler: 'index.handler',
    memorySize: MEMORY_MB[name],
    timeout: Duration.seconds(FUNCTIONS[name].timeoutSeconds),
    environment: settings.environment,
    // The worker queues an action again for each poll or retry, and Lambda would cut such a chain at about 16.
    recursiveLoop: name === 'worker' ? RecursiveLoop.ALLOW : undefined,
    role,
    logGroup,
  });
}
