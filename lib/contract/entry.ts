import type { Effect } from './ability.ts';

/** An ability's line in the index. Both versions are digests of documents, which are kept for ever. */
export type Entry = {
  ability_id: string;
  namespace: string;
  version: string;
  system: string;
  system_version: string;
  effect: Effect;
  permission: string;
  scenes?: string[];
};
