// The construct needs the optional peers aws-cdk-lib and constructs. The client, at `agent-reach/client`, does not.
export type { JwtOptions } from './contract/api/jwt.ts';
export { AgentReach, type AgentReachProps } from './stack/agent-reach.ts';
export type { AlarmSettings } from './stack/alarms.ts';
export type { ArchiveProps } from './stack/archive.ts';
export type { Concurrency } from './stack/concurrency.ts';
export type { DomainProps } from './stack/domain.ts';
export type { EmbeddingsProps } from './stack/embeddings.ts';
export type { RestoredTables } from './stack/restored.ts';
