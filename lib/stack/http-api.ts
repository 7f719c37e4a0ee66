import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import { HttpApi, HttpMethod, HttpRoute, HttpRouteKey, LogGroupLogDestination } from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { ROUTES } from '../aws/shapes.ts';
import type { FunctionName } from './permissions.ts';

// Short, because every call pays for these bytes and the function logs the rest.
const ACCESS_LOG =
  '$context.requestId $context.identity.sourceIp $context.httpMethod $context.path $context.status $context.responseLatency $context.integrationErrorMessage';

export type HttpApiSettings = { name: string; functions: Record<FunctionName, IFunction>; logRetention: RetentionDays };

/** The functions check keys themselves, so no route has an authorizer. */
export function addHttpApi(scope: Construct, { name, functions, logRetention }: HttpApiSettings): HttpApi {
  const api = new HttpApi(scope, 'Api', { apiName: name, createDefaultStage: false });
  api.addStage('Stage', {
    stageName: '$default',
    autoDeploy: true,
    accessLogSettings: {
      destination: new LogGroupLogDestination(new LogGroup(scope, 'AccessLogs', { retention: logRetention })),
      format: AccessLogFormat.custom(ACCESS_LOG),
    },
  });
  for (const route of ROUTES) {
    new HttpRoute(api, route.function, {
      httpApi: api,
      routeKey:
        route.prefix === '/' ? HttpRouteKey.DEFAULT : HttpRouteKey.with(`${route.prefix}{proxy+}`, HttpMethod.ANY),
      integration: new HttpLambdaIntegration('Integration', functions[route.function]),
    });
  }
  return api;
}
