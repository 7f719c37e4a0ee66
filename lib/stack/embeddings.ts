import type { Stack } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { EMBEDDING_MODEL, ENV } from '../aws/settings.ts';

/** Lets the functions invoke the one model, in the stack's own region. */
export function addEmbeddings(stack: Stack, functions: LambdaFunction[]): void {
  const model = stack.formatArn({
    service: 'bedrock',
    account: '',
    resource: 'foundation-model',
    resourceName: EMBEDDING_MODEL,
  });
  for (const lambda of functions) {
    lambda.addEnvironment(ENV.embeddings, 'true');
    lambda.addToRolePolicy(new PolicyStatement({ actions: ['bedrock:InvokeModel'], resources: [model] }));
  }
}
