import * as z from 'zod';
import { flag, jsonObject, object, optional, type Schema, type TypeOf, text, texts } from './schema.ts';

export const availabilitySchema = object({
  status: z.enum(['available', 'limited', 'down']),
  reason: z.enum(['rate_limit', 'quota', 'paused', 'failing']).optional(),
  /** When a call may pass again, where that is known. */
  until: optional.time,
  approval: z.enum(['never', 'sometimes', 'always']),
  needs_connection: optional.text.describe('The system at which the user must first connect their account.'),
});
export type Availability = TypeOf<typeof availabilitySchema>;

const explanation = object({
  score: z.number(),
  /** Terms of the query as they are indexed, the weightiest first. */
  terms: z.array(z.object({ term: text, score: z.number(), fields: texts })),
  /** What it gained because the query is a command, such as "close an issue", that its id fits. */
  command: z.number().optional(),
  /** The query is this ability's id. */
  exact_id: flag,
  /** What the score was multiplied by, since this `avoid_when` fits the query better than the ability's own text. */
  avoided: z.object({ phrase: text, factor: z.number() }).optional(),
  /** With embeddings: the cosine between the query and the ability. */
  similarity: z.number().optional(),
});
/** Why an ability has its rank in the results. */
export type Explanation = TypeOf<typeof explanation>;

/** What both a listing and a card say of an ability. */
export const abilityFields = {
  ability_id: text,
  name: optional.text,
  description: text,
  effect: z.enum(['read', 'write']),
  input_schema: jsonObject,
  trigger: optional.texts,
  avoid_when: optional.texts,
};

const ability = object(
  {
    ...abilityFields,
    output_schema: jsonObject.optional(),
    feedback_style: optional.text,
    availability: availabilitySchema,
    source: optional.text,
    /** Only for another gateway: this one's id, and those of the gateways that a call would pass after it. */
    via: optional.texts,
    /** Only for another gateway, whose policies may ask for them. */
    tags: optional.texts,
    /** Only for a search with `explain`. */
    explanation: explanation.optional(),
  },
  'Ability',
);
export type ListedAbility = TypeOf<typeof ability>;

const pageFields = {
  next_cursor: optional.text,
  /** What the catalog is written in, as English names of languages, the most used first. */
  languages: texts,
  warning: optional.text.describe('With embeddings: that a search had to do without some or all of them, and why.'),
  /** Only for another gateway: it identifies this deployment and the key's principal. */
  holder: optional.text,
};

export const abilityPageSchema = object(
  { abilities: z.array<Schema<ListedAbility>>(ability), ...pageFields },
  'AbilityPage',
);
export type AbilityPage = TypeOf<typeof abilityPageSchema>;

export const toolPageSchema = object(
  {
    abilities: z.array(jsonObject),
    ...pageFields,
    /** The ability that each tool name stands for. */
    ability_ids: z.record(text, text),
    /** The names of the tools that only read. */
    reads: texts,
  },
  'ToolPage',
);
/** A page in a provider's format. */
export type ToolPage = TypeOf<typeof toolPageSchema>;
