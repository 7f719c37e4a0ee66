import { manyAbilities, numbered } from '../catalog.ts';
import { startDev } from '../dev.ts';
import { through } from '../gateway.ts';
import { type Contender, compete, measure, medianOf, ratioOf } from '../load.ts';
import type { Section } from '../main.ts';
import { familyOf } from '../processes.ts';
import { atMost, figure, NO_TARGET, show, whole } from '../report.ts';

const FEW = 10;

/** Whether a call's cost grows with the catalog. The cheapest kind of call would show it most. */
export const catalog: Section = async ({ system, quick, profile }) => {
  const many = quick ? 1000 : 10_000;
  const pace = quick ? { warmMs: 1000, roundMs: 500, rounds: 2 } : { warmMs: 4000, roundMs: 1500, rounds: 9 };
  const small = await startDev(system, manyAbilities(FEW));
  const large = await startDev(system, manyAbilities(many), profile);
  const inTurn = (dev: typeof small, count: number, stride: number): Contender => {
    let turn = 0;
    return through(dev, { ability: () => numbered((turn++ % count) * stride) });
  };
  const spread = inTurn(large, FEW, many / FEW);
  const [few, others] = await compete(system, [inTurn(small, FEW, 1), spread], pace);
  const [smallMb, largeMb] = [small, large].map(({ pid }) => whole(familyOf(pid)[0].mb));
  const cost = ratioOf(few, others, 'perSecond');
  const cold = await measure(system, inTurn(large, many, 1), { calls: many });

  const cells = (rounds: typeof few): string[] => [
    whole(medianOf(rounds, 'perSecond')),
    figure(medianOf(rounds, 'p50')),
    figure(medianOf(rounds, 'p99')),
  ];
  show(
    `Catalog size: audit: log reads of ${FEW} abilities in turn, medians of ${pace.rounds} rounds.`,
    ['', 'calls/s', 'p50 ms', 'p99 ms', 'MB', 'x cost'],
    [
      [`${FEW} published`, ...cells(few), smallMb, figure(1), ...NO_TARGET],
      [`${whole(many)} published`, ...cells(others), largeMb, figure(cost), ...atMost(cost, 1.1)],
      [
        '  the first call of each',
        ...cells([cold]),
        whole(familyOf(large.pid)[0].mb),
        figure(medianOf(few, 'perSecond') / cold.perSecond),
        ...NO_TARGET,
      ],
    ],
  );
  await large.profile('large catalog', () => measure(system, spread, { ms: 2 * pace.roundMs }));
};
