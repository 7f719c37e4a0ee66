import type { Effect } from './ability.ts';

/** An ability's line in the index. Both versions are digests of documents, which are kept for ever. */
export type Entry = {
  ability_id: string;
  namespace: string;
  version: string;
  /** Absent for a workflow. */
  system?: string;
  system_version?: string;
  /** Only if its params use the system's `schemas`, which `system_version` lacks: the system with them. */
  schemas_version?: string;
  /** For a workflow: the ARNs of its own state machine, and of the shared one that undoes it. */
  machines?: { run: string; undo: string };
  effect: Effect;
  permission: string;
  scenes?: string[];
};

/** What a principal must hold to run something. */
export type Requirement = Pick<Entry, 'ability_id' | 'namespace' | 'effect' | 'permission'>;
