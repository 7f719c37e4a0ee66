import type { UndiciHttpHandler } from '@smithy/undici-http-handler';
import { collectBody, openRequestHandler, type RequestHandler } from './connections.ts';
import { ENV, type Environment } from './settings.ts';

type Service = 'DYNAMODB' | 'SQS' | 'S3' | 'SECRETS_MANAGER' | 'SFN' | 'SNS' | 'LAMBDA' | 'BEDROCK_RUNTIME';

export type ClientConfig = {
  region?: string;
  endpoint?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  requestHandler: UndiciHttpHandler;
  streamCollector: typeof collectBody;
  maxAttempts?: number;
  cacheMiddleware: true;
  cacheEndpoints: true;
};

const TIMEOUT_MS: Record<Service, number> = {
  DYNAMODB: 500,
  SQS: 2000,
  S3: 5000,
  SECRETS_MANAGER: 2000,
  SFN: 5000,
  SNS: 2000,
  LAMBDA: 15_000,
  BEDROCK_RUNTIME: 5000,
};

/** An SDK client's settings, from the variables that Lambda sets and the SDK's own endpoint variables. */
export function clientConfig(env: Environment, service: Service): ClientConfig & { requestHandler: RequestHandler } {
  // Like its endpoint, a service may have a key id of its own. A presigned URL shows S3's to whoever gets the URL.
  const accessKeyId = env[`AWS_ACCESS_KEY_ID_${service}`] ?? env.AWS_ACCESS_KEY_ID;
  const secretAccessKey = env.AWS_SECRET_ACCESS_KEY;
  const timeout = Number(env[ENV.awsTimeoutMs] ?? TIMEOUT_MS[service]);
  const endpoint = env[`AWS_ENDPOINT_URL_${service}`] ?? env.AWS_ENDPOINT_URL;
  return {
    region: env.AWS_REGION,
    endpoint,
    credentials:
      accessKeyId && secretAccessKey
        ? { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN }
        : undefined,
    requestHandler: openRequestHandler(timeout, !endpoint?.startsWith('http:')),
    streamCollector: collectBody,
    cacheMiddleware: true,
    cacheEndpoints: true,
  };
}

/** For a client that sends each request once, and so must not spend that attempt on a connection that has died. */
export function withoutRetries(config: ReturnType<typeof clientConfig>): ClientConfig {
  return { ...config, maxAttempts: 1, requestHandler: config.requestHandler.cautious() };
}
