"""What a user can choose about a fit. Every default stands here and nowhere else."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from feargen.errors import FeargenError

if TYPE_CHECKING:
    from feargen.analysis.mixture.spec import ModelSpec, PriorChanges

type Progress = Callable[[str, float], None]

EFFECT_TARGETS = ("group", "alpha", "lambda", "perceptual_weight")


@dataclass(frozen=True)
class Sampling:
    """How long to sample.

    Attributes
    ----------
    chains, draws
        Each chain keeps `draws` draws, evenly thinned if it has to run for longer than that.
    max_sweeps
        The run goes on until it has converged, but no chain goes past this many sweeps after warm-up.
    cores
        Threads to use; all cores by default. The result does not depend on it.
    """

    chains: int = 4
    draws: int = 1000
    max_sweeps: int = 64_000
    cores: int | None = None

    def __post_init__(self) -> None:
        if self.chains < 2 or min(self.draws, self.max_sweeps) < 8 or (self.cores or 1) < 1:
            raise FeargenError("Sampling needs at least 2 chains, 8 draws, 8 sweeps and 1 core.")


@dataclass(frozen=True)
class FitOptions:
    """The keywords of `fit_mixture`.

    Attributes
    ----------
    model
        ``"robust"``, ``"paper"``, ``"physical-only"`` or ``"no-learning"``.
    formula
        The covariates to use, as the right-hand side of a formula such as ``"stai + group"``. It may also
        name person-level columns of the trial table.
    effects_on
        What the covariates act on: any of ``"group"``, ``"alpha"``, ``"lambda"`` and ``"perceptual_weight"``.
    priors
        A TOML file or a mapping, such as ``{"alpha_kappa": {"upper": 20}}``.
    similarity
        ``"exponential"`` (equation 3) or ``"gaussian"``.
    similarity_cutoff
        An overgeneralizer keeps at least this similarity across the whole span of the stimuli.
    allocation_threshold
        A person gets the label of a group that is at least this probable, and is otherwise ``unknown``.
    seed
        The same seed gives the same draws, on any number of cores.
    sampling
        Chains, draws, cores and the limit on the length of the run.
    """

    model: str = "robust"
    formula: str | None = None
    effects_on: Iterable[str] = EFFECT_TARGETS
    priors: "PriorChanges" = None
    similarity: str = "exponential"
    similarity_cutoff: float = 0.7
    allocation_threshold: float = 0.75
    seed: int = 0
    sampling: Sampling | None = None

    def __post_init__(self) -> None:
        check_threshold(self.allocation_threshold)
        object.__setattr__(self, "effects_on", effect_targets(self.effects_on))
        _ = self.spec  # A mistake shows now, before any data are read.

    @cached_property
    def spec(self) -> "ModelSpec":
        # The command line reads the defaults without it.
        from feargen.analysis.mixture.spec import model_spec

        return model_spec(
            self.model,
            similarity=self.similarity,
            similarity_cutoff=self.similarity_cutoff,
            priors=self.priors,
        )


DEFAULT_MODEL, ALLOCATION_THRESHOLD = FitOptions.model, FitOptions.allocation_threshold


def check_threshold(threshold: float) -> None:
    if not 0.5 <= threshold <= 1:
        raise FeargenError(f"The allocation threshold is a probability from 0.5 to 1, not {threshold:g}.")


def parameter_name(typed: str) -> str:
    """A parameter's or a group's name as a user may type it."""
    name = typed.strip().casefold().replace("-", "_")
    return "perceptual_weight" if name == "weight" else name


def effect_targets(typed: Iterable[str]) -> tuple[str, ...]:
    """Checked names, from a list of them or from one text with commas."""
    names = tuple(map(parameter_name, typed.replace(",", " ").split() if isinstance(typed, str) else typed))
    if unknown := set(names) - set(EFFECT_TARGETS):
        raise FeargenError(f"Covariates act on {', '.join(EFFECT_TARGETS)}, not on {min(unknown)}.")
    return names
