import type { VNode } from 'preact';
import type { CardStep } from '../../contract/api/replies/card.ts';
import type { StepView } from '../../contract/api/replies/reply.ts';
import type { Trail } from '../../contract/api/replies/trail.ts';
import { isUnfinished } from '../../contract/api/status.ts';
import { count, visible, words } from '../format.ts';
import { link } from '../route.ts';
import { Badge, type Look, TONES } from './status.tsx';

/** One step's states. The key of one item's run of it is `id[index]`. */
type States = [key: string, view: Shown][];

type StatesById = Map<string | undefined, States>;

/** A step without the ids that the viewer may not open. `problem` stands in for the link to an undo that failed. */
type Shown = StepView & { problem?: string };

const ITEMS_SHOWN = 10;

const idOf = (key: string): string => key.replace(/\[\d+\]$/, '');

/** A step's badge, which shows whether it has been undone. A wait or an end does nothing, so it does not "succeed". */
function lookOf({ status, undo_status, undone_by_hand }: StepView, step?: CardStep): Look {
  if (undone_by_hand) return { tone: TONES.compensated, text: 'Undone by hand' };
  if (status === 'succeeded' && undo_status) {
    if (!isUnfinished(undo_status)) return { tone: 'bad', text: 'Not undone' };
    return { tone: TONES[undo_status], text: `Undo ${words(undo_status).toLowerCase()}` };
  }
  if (step && !step.ability_id && !step.steps && !step.parallel) {
    if (status === 'running') return { tone: 'busy', text: 'Waiting' };
    if (status === 'cancelled') return { tone: TONES.cancelled, text: 'Cut short' };
    if (status === 'succeeded')
      return { tone: step.end === 'failed' ? 'bad' : 'good', text: step.end ? 'Reached' : 'Waited' };
  }
  return { tone: TONES[status], text: words(status) };
}

/** One run. Whoever is not shown the workflow's graph gets its steps as a list. */
export function Run({ trail: { graph, steps = {}, restricted = [] } }: { trail: Trail }): VNode {
  const problems = new Map(restricted.map(({ action_id, problem }) => [action_id, problem]));
  const ifOpen = (id = ''): string | undefined => (problems.has(id) ? undefined : id);
  const all: States = Object.entries(steps).map(([key, view]) => {
    const { action_id, undo_action_id = '' } = view;
    const problem = problems.get(undo_action_id);
    return [key, { ...view, action_id: ifOpen(action_id), undo_action_id: ifOpen(undo_action_id), problem }];
  });
  const states = Map.groupBy(all, ([key]) => idOf(key));
  const lacksLinks = Object.values(steps).some(
    ({ action_id = '', undo_action_id = '' }) => problems.has(action_id) || problems.has(undo_action_id),
  );
  return (
    <div>
      {graph ? (
        <Graph steps={graph} states={states} />
      ) : (
        [...states].map(([id, items]) => <Items key={id} items={items} />)
      )}
      {lacksLinks && <p class="hint">Some steps and undos have no link, since your grants do not let you open them.</p>}
    </div>
  );
}

/** Nested lists, which CSS joins with lines: a screen reader gets the order and the nesting too. */
export function Graph({ steps, states }: { steps: CardStep[]; states?: StatesById }): VNode {
  return (
    <ol class="flow">
      {steps.map((step, at) => (
        <li key={step.id ?? at}>
          <Step step={step} states={states} />
        </li>
      ))}
    </ol>
  );
}

function Step({ step, states }: { step: CardStep; states?: StatesById }): VNode {
  const { id, ability_id, when, wait, for_each, end, undo, irreversible, on_error } = step;
  const mine = states?.get(id) ?? [];
  const own = mine.find(([key]) => key === id)?.[1];
  const branches = step.parallel ?? (step.steps && [step.steps]);
  const runs = mine.filter(([key, view]) => (key !== id || !for_each) && view.status !== 'skipped');
  // What a fallback did is undone by the fallback's own undo.
  const isReplaced = runs.length > 0 && runs.every(([, view]) => view.fallback);
  const notes = [
    wait && `after ${wait}`,
    step.parallel && 'in parallel',
    !isReplaced && undo && `undo: ${undo}`,
    !isReplaced && irreversible && 'irreversible',
    on_error?.length === 0 && 'may fail',
    end && `then ends as ${end}`,
  ].filter(Boolean);
  const tone = own ? lookOf(own, step).tone : 'quiet';
  return (
    <div class={`node ${branches ? 'group' : ''} ${tone} ${own?.status === 'skipped' ? 'skipped' : ''}`}>
      {own ? <State name={id as string} view={own} step={step} /> : id && <p class="strong">{id}</p>}
      {ability_id && <p class="mono">{ability_id}</p>}
      {when && (
        <p class="hint">
          if <code>{when}</code>
        </p>
      )}
      {for_each && (
        <p class="hint">
          for each of <code>{for_each}</code>
        </p>
      )}
      {notes.length > 0 && <p class="hint">{notes.join(' · ')}</p>}
      <Items items={mine.filter(([key]) => key !== id)} step={step} />
      {branches && (
        <div class="branches">
          {branches.map((branch, at) => (
            <Graph key={at} steps={branch} states={states} />
          ))}
        </div>
      )}
      {on_error && on_error.length > 0 && (
        <div class="handler">
          <p class="label">On error</p>
          <Graph steps={on_error} states={states} />
        </div>
      )}
    </div>
  );
}

/** Of a long loop, the items that went least like the others are in view, and the rest are folded away. */
function Items({ items, step }: { items: States; step?: CardStep }): VNode {
  const byLook = (some: States): [string, States][] => [...Map.groupBy(some, ([, view]) => lookOf(view, step).text)];
  const rarestFirst = byLook(items)
    .sort(([, a], [, b]) => a.length - b.length)
    .flatMap(([, alike]) => alike);
  const folded = new Set(rarestFirst.slice(ITEMS_SHOWN));
  const list = (isFolded: boolean): VNode[] =>
    items
      .filter((item) => folded.has(item) === isFolded)
      .map(([key, view]) => <State key={key} name={key} view={view} step={step} />);
  const tally = byLook([...folded]).map(([text, { length }]) => `${length} ${text.toLowerCase()}`);
  return (
    <>
      {list(false)}
      {folded.size > 0 && (
        <details>
          <summary>
            {count(folded.size, 'more item')}: {tally.join(', ')}
          </summary>
          {list(true)}
        </details>
      )}
    </>
  );
}

function State({ name, view, step }: { name: string; view: Shown; step?: CardStep }): VNode {
  const { action_id, undo_action_id, undo_status, undone_by_hand, fallback, problem } = view;
  const { tone, text } = lookOf(view, step);
  // For a step that has no undo, the link leads to the refusal that says so.
  const subject = undo_status === 'refused' ? 'why' : 'undo';
  return (
    <>
      <div class="state">
        {action_id ? (
          <a class="strong" href={link('actions', action_id)}>
            {name}
          </a>
        ) : (
          <span class="strong">{name}</span>
        )}
        {undo_action_id && !undone_by_hand && (
          <a
            class="undo"
            href={link('actions', undo_action_id)}
            aria-label={subject === 'why' ? `See why ${name} stands` : `See undo of ${name}`}
          >
            see {subject}
          </a>
        )}
        <Badge tone={tone}>{text}</Badge>
      </div>
      {fallback && <p class="hint">by its fallback, {fallback}</p>}
      {problem && <p class="hint">{visible(problem)}</p>}
    </>
  );
}
