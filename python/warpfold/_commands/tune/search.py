"""Shares a budget out among the classes, a round of trials at a time."""

import heapq
import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import optuna

from warpfold._commands.tune import spaces
from warpfold._commands.tune.bench import Bench, DoesNotFitError, GpuFaultError
from warpfold._commands.tune.noise import LEAST_NOISE
from warpfold._commands.tune.study import Outcome, Record, Study
from warpfold._commands.tune.trials import Trials
from warpfold._tuning_table import CallClass, Policy

_TRIALS_A_ROUND = 24
_VERDICTS_A_ROUND = 2
_COPY_SPEED = 0.98
_ROUNDS_LATE_AT_COPY_SPEED = 2
_WORST_SCORE = 0.1
_LARGE_BYTES = 16 << 20
"""The time of a smaller call is mostly its launch, which no policy changes."""


@dataclass(frozen=True)
class Settings:
    is_guided: bool = True
    seed: int = 0
    trials: int = 200
    """For each class, over all runs."""


def _promise(record: Record) -> float:
    """Of equals, the plainer goes first."""
    return record.speedup - spaces.price_of(record.policy) - 0.001 * len(record.policy)


class _ClassSearch:
    def __init__(self, bench: Bench, study: Study, calls: CallClass, settings: Settings) -> None:
        self.calls = calls
        self.trials = Trials(bench, calls)
        self._study, self._settings = study, settings
        self._space = spaces.space_of(calls, bench.gpu)
        self._choices: dict[str, optuna.distributions.BaseDistribution] = {
            name: optuna.distributions.CategoricalDistribution(values)
            for name, values in self._space.items()
        }
        self._optuna: optuna.Study | None = None

    @property
    def estimates(self) -> list[Record]:
        return [it for it in self._study.records.get(self.calls, []) if not it.is_verdict]

    @property
    def trials_left(self) -> int:
        """Optuna repeats itself in a small space."""
        points = math.prod(map(len, self._space.values()))
        return min(self._settings.trials, 2 * points) - len(self.estimates)

    def try_one(self) -> None:
        sampling = self._optuna = self._optuna or self._resumed()
        trial = sampling.ask(self._choices)
        policy = spaces.policy_at(trial.params)
        record = next((it for it in self.estimates if it.policy == policy), None)
        record = record or self._guarded(self.trials.estimate, policy)
        self._study.add(self.calls, record)
        sampling.tell(trial, max(record.speedup, _WORST_SCORE))

    def contenders(self) -> Iterator[Policy]:
        """The best that have no verdict yet, while they promise more than the winner so far."""
        for record in sorted(self.estimates, key=_promise, reverse=True):
            winner = self._study.winner(self.calls)
            if _promise(record) < ((winner and winner.speedup) or 1) + LEAST_NOISE:
                return
            if not self._study.has_judged(self.calls, record.policy):
                yield record.policy

    def judge(self, policy: Policy) -> None:
        self._study.add(self.calls, self._guarded(self.trials.judge, policy))

    def _guarded(self, measure: Callable[[Policy], Record], policy: Policy) -> Record:
        """A crash ends the process, and the next run must not meet it again."""
        try:
            return measure(policy)
        except GpuFaultError:
            is_verdict = measure == self.trials.judge
            self._study.add(self.calls, Record(policy, Outcome.CRASHED, 0, is_verdict))
            raise

    def _resumed(self) -> optuna.Study:
        known = self.estimates
        # A resumed search must not draw the same points again.
        seed = zlib.crc32(f"{self._settings.seed} {self.calls} {len(known)}".encode())
        sampler: optuna.samplers.BaseSampler = optuna.samplers.RandomSampler(seed)
        if self._settings.is_guided:
            sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True)
        sampling = optuna.create_study(sampler=sampler, direction="maximize")
        for record in known:
            point = {name: record.policy.get(name) for name in self._space}
            if all(value in self._space[name] for name, value in point.items()):
                score = max(record.speedup, _WORST_SCORE)
                sampling.add_trial(
                    optuna.create_trial(params=point, distributions=self._choices, value=score)
                )
        if self._settings.is_guided:
            for step in spaces.first_steps(self._space):
                if all(record.policy != spaces.policy_at(step) for record in known):
                    sampling.enqueue_trial(dict(step))
        return sampling


class Search:
    """`earlier` has the policies of an existing table, which must prove themselves again."""

    def __init__(
        self,
        bench: Bench,
        study: Study,
        classes: Sequence[CallClass],
        settings: Settings,
        earlier: Mapping[CallClass, Policy],
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study, self._earlier = study, earlier
        large_first = sorted(classes, key=lambda it: it.items[0] * it.item_bytes < _LARGE_BYTES)
        self._searches = [_ClassSearch(bench, study, calls, settings) for calls in large_first]
        self.skipped: dict[CallClass, str] = {}
        self.at_copy_speed: set[CallClass] = set()

    def run(self, has_time: Callable[[], bool]) -> None:
        """The class with the fewest trials goes next. One that has little to gain starts late."""
        queue = [(len(it.estimates), place) for place, it in enumerate(self._searches)]
        heapq.heapify(queue)
        surveyed = set()
        while queue and has_time():
            _, place = heapq.heappop(queue)
            search = self._searches[place]
            if place in surveyed:
                self._run_round(search, has_time)
            elif self._has_work(search):
                surveyed.add(place)
                self._survey(search)
            if search.calls not in self.skipped and self._has_work(search):
                late = _ROUNDS_LATE_AT_COPY_SPEED * (search.calls in self.at_copy_speed)
                heapq.heappush(queue, (len(search.estimates) + late * _TRIALS_A_ROUND, place))

    def is_finished(self) -> bool:
        return not any(self._has_work(it) for it in self._searches if it.calls not in self.skipped)

    def _earlier_to_judge(self, calls: CallClass) -> bool:
        return calls in self._earlier and not self._study.has_judged(calls, self._earlier[calls])

    def _has_work(self, search: _ClassSearch) -> bool:
        return (
            search.trials_left > 0
            or self._earlier_to_judge(search.calls)
            or next(search.contenders(), None) is not None
        )

    def _survey(self, search: _ClassSearch) -> None:
        try:
            if search.trials.share_of_copy() >= _COPY_SPEED:
                self.at_copy_speed.add(search.calls)
        except DoesNotFitError as error:
            self.skipped[search.calls] = str(error)

    def _run_round(self, search: _ClassSearch, has_time: Callable[[], bool]) -> None:
        if self._earlier_to_judge(search.calls):
            search.judge(self._earlier[search.calls])
        for _ in range(min(_TRIALS_A_ROUND, search.trials_left)):
            if has_time():
                search.try_one()
        for _, policy in zip(range(_VERDICTS_A_ROUND), search.contenders(), strict=False):
            search.judge(policy)
