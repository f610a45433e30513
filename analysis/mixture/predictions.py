"""What a fitted model expects of each trial."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from feargen.analysis.mixture.data import RATING_KEY, ModelData
from feargen.analysis.mixture.kernel import equations as eq
from feargen.analysis.mixture.responses import Responses


def similarity_curve(decay: float, distances: np.ndarray, gaussian: bool = False) -> np.ndarray:
    """Similarity at these distances for a generalization rate (equation 3)."""
    reach = decay * np.asarray(distances, float)
    return np.exp(-(reach**2) if gaussian else -reach)


@dataclass(frozen=True)
class Predictor:
    """Runs the trial loop on draws of people. Trials are the rows of `data.table`, and units the user's."""

    data: ModelData
    values: np.ndarray  # chain, draw, parameter, person
    seed: int

    def responses(self, person: int, count: int | None = None) -> Responses:
        """One person under `count` evenly spaced draws, or all."""
        values = np.concatenate(self.values[..., person])
        chosen = np.linspace(0, len(values) - 1, count or len(values)).round().astype(int)
        return Responses(self.data, person, values[chosen].T)

    def table(self, count: int = 1000) -> pd.DataFrame:
        """`expected` is the rating without noise, and `predicted` the mean of new ratings.

        Under `robust` both follow the person's earlier ratings, and never that of the trial itself.
        """
        rng, parts = np.random.default_rng(self.seed), []
        ends = [round(0.025 * (count - 1)), round(0.975 * (count - 1))]
        for responses in self._everyone(count):
            expected, ratings = responses.expected, responses.next_ratings(rng)
            predicted = (ratings if self.data.trials.ordinal else expected).mean(axis=1)
            bounds = [np.sort(each, axis=1)[:, ends] for each in (expected, ratings)]
            parts.append(np.column_stack([expected.mean(axis=1), bounds[0], predicted, bounds[1]]))
        names = [
            f"{kind}{end}" for kind in ("expected", "predicted") for end in ("", "_lower_95", "_upper_95")
        ]
        table = self.data.table[[*RATING_KEY, "phase", "role", "physical", "expectancy", "fitted"]]
        # For a missing distance the loop takes the physical one, which mispredicts a perceptual person.
        perceptual = (self.values[:, :, eq.WEIGHT] > 0).any(axis=(0, 1))
        unknown = self.data.table["distance_missing"] & perceptual[pd.factorize(table["participant"])[0]]
        table = table.join(pd.DataFrame(np.vstack(parts), columns=names).mask(unknown, axis=0))
        return table.assign(residual=table["expectancy"] - table["predicted"])

    def replicate(self, count: int = 500) -> np.ndarray:
        """The whole study rated anew, by replication and trial."""
        rng = np.random.default_rng(self.seed)
        return np.vstack([responses.new_ratings(rng) for responses in self._everyone(count)]).T

    def strengths(self, count: int = 200) -> pd.DataFrame:
        """The posterior median `strength` of each trial's own stimulus, before its outcome (equation 1)."""
        medians = [np.median(responses.paths[eq.STRENGTH], axis=1) for responses in self._everyone(count)]
        return self.data.table[[*RATING_KEY, "phase", "role"]].assign(
            strength=np.hstack(medians).astype(float)
        )

    def similarity(self, decay: float, distances: np.ndarray) -> np.ndarray:
        return similarity_curve(decay, distances, self.data.trials.gaussian)

    def _everyone(self, count: int) -> Iterator[Responses]:
        return (self.responses(person, count) for person in range(len(self.data.participants)))
