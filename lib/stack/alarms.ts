import { Duration, Stack } from 'aws-cdk-lib';
import { Alarm, Metric, Stats, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Topic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { ALARMS, METRIC_DIMENSION, METRIC_NAMESPACE } from '../telemetry/log.ts';

export type Watched = { name: string; deadLetters: IQueue; sweeper: IFunction };

/** An alarm for everything that needs a person, and the topic that they all publish to. */
export function addAlarms(scope: Construct, { name, deadLetters, sweeper }: Watched): Topic {
  const topic = new Topic(scope, 'Alarms', { enforceSSL: true });
  // Requiring TLS replaces the topic's default policy, which is what let CloudWatch publish.
  topic.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
      actions: ['sns:Publish'],
      resources: [topic.topicArn],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } },
    }),
  );

  const alarm = (id: string, alarmDescription: string, metric: Metric, minutes = 1): void => {
    new Alarm(scope, id, {
      alarmDescription,
      metric: metric.with({ period: Duration.minutes(1) }),
      threshold: 1,
      evaluationPeriods: minutes,
      treatMissingData: TreatMissingData.NOT_BREACHING,
    }).addAlarmAction(new SnsAction(topic));
  };

  const own = { namespace: METRIC_NAMESPACE, dimensionsMap: { [METRIC_DIMENSION]: name }, statistic: Stats.SUM };
  for (const [metricName, description] of Object.entries(ALARMS)) {
    alarm(metricName, description, new Metric({ ...own, metricName }));
  }
  alarm('DeadLetter', 'The worker kept failing on a message.', deadLetters.metricApproximateNumberOfMessagesVisible());
  // One failed sweep is made good by the next.
  alarm('SweeperFailing', 'Overdue actions are not being recovered.', sweeper.metricErrors(), 3);
  return topic;
}
