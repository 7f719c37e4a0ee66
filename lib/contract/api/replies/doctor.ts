import * as z from 'zod';
import { object, optional, type Schema, type TypeOf, text } from './schema.ts';

const finding = object(
  {
    check: z.enum(['concurrency', 'alarms', 'secrets', 'systems', 'files', 'grants', 'embeddings']),
    /** `unchecked`: the check could not be made this time. `skipped`: it does not apply, or is not the caller's to make. */
    status: z.enum(['ok', 'problem', 'unchecked', 'skipped']),
    namespace: optional.text,
    summary: text,
    /** What to do. */
    next: optional.text,
  },
  'Finding',
);
export type Finding = TypeOf<typeof finding>;

export const diagnosisSchema = object({
  /** `problem` if any finding is one; else `unchecked` if any is. */
  status: z.enum(['ok', 'problem', 'unchecked']),
  findings: z.array<Schema<Finding>>(finding),
});
export type Diagnosis = TypeOf<typeof diagnosisSchema>;
