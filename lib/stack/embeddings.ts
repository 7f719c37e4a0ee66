import { type Stack, Token } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import { EMBEDDING_MODEL, ENV } from '../aws/settings.ts';
import { type EmbeddingServer, faultIn } from '../discovery/meaning/settings.ts';

/** A server with OpenAI's embeddings API. */
export type EmbeddingsProps = {
  /** Such as `https://api.openai.com/v1`. Requests go to `URL/embeddings`. */
  readonly url: string;
  readonly model: string;
  /**
   * For a model that can shorten its vectors, which makes search in a large catalog quicker.
   * @default - the model's own
   */
  readonly dimensions?: number;
  /**
   * Holds the API key as plain text. The gateway and the admin function may read it.
   * @default - no key is sent
   */
  readonly apiKey?: ISecret;
};

export function addEmbeddings(stack: Stack, props: true | EmbeddingsProps, functions: LambdaFunction[]): void {
  if (props === true) useBedrock(stack, functions);
  else useServer(stack, props, functions);
}

/** Lets the functions invoke the one model, in the stack's own region. */
function useBedrock(stack: Stack, functions: LambdaFunction[]): void {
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

function useServer(stack: Stack, { apiKey, ...server }: EmbeddingsProps, functions: LambdaFunction[]): void {
  // An address that is known only at deployment is checked when the functions connect to it.
  const fault = faultIn(
    Token.isUnresolved(server.url) ? { ...server, url: 'https://known.later.example' } : server,
    false,
  );
  if (fault) throw new Error(`embeddings.${fault.join(' ')}.`);
  // Secrets Manager may take the end of a partial ARN for the suffix of a whole one, so a name is safer.
  const keySecret = apiKey && (apiKey.secretFullArn ?? apiKey.secretName);
  for (const lambda of functions) {
    lambda.addEnvironment(ENV.embeddings, stack.toJsonString({ ...server, keySecret } satisfies EmbeddingServer));
    apiKey?.grantRead(lambda);
  }
}
