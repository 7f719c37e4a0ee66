import { stringifyJson } from '../contract/json.ts';

export const METRIC_NAMESPACE = 'AgentReach';
export const METRIC_DIMENSION = 'Stack';

/** Events that need a person. Each is a metric with the one dimension above, and the stack alarms on each. */
export const ALARMS = {
  UnknownAction: 'A write may or may not have happened.',
  ApprovedWriteFailed: 'A write that a person approved did not succeed.',
  ContradictedResolution: 'A write that a person resolved as failed turned out to have happened.',
  NoticeFailed: 'An action needs a person, and the notice that says so could not be sent.',
  RefreshTokenRotated: 'An OAuth server replaced a refresh token, and the stored one may stop working.',
  CompensationFailed: 'A workflow could not be fully undone.',
} as const;

export type Alarm = keyof typeof ALARMS;
export type Fields = Record<string, unknown>;
export type WriteLine = (line: string) => void;

export type Log = {
  line(event: string, fields: Fields): void;
  /** Something unexpected, with its stack trace. */
  error(event: string, error: unknown, fields?: Fields): void;
  alarm(alarm: Alarm, fields: Fields): void;
};

export const toStdout: WriteLine = (line) => {
  process.stdout.write(`${line}\n`);
};

/** One JSON line per event. An alarm carries its metric in CloudWatch's embedded format. */
export function openLog(stack: string, write: WriteLine): Log {
  const line: Log['line'] = (event, fields) => write(stringifyJson({ event, at: Date.now(), ...fields }));
  return {
    line,
    error: (event, error, fields) => line(event, { ...fields, error: (error as Error)?.stack ?? String(error) }),
    alarm(alarm, fields) {
      const Metrics = [{ Name: alarm, Unit: 'Count' }];
      const CloudWatchMetrics = [{ Namespace: METRIC_NAMESPACE, Dimensions: [[METRIC_DIMENSION]], Metrics }];
      const _aws = { Timestamp: Date.now(), CloudWatchMetrics };
      line('alarm', { alarm, ...fields, [alarm]: 1, [METRIC_DIMENSION]: stack, _aws });
    },
  };
}
