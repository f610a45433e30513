"""Both models as the docs state them, one trial at a time. This shares no code with the package."""

from collections import defaultdict

import numpy as np
from scipy import special, stats

GROUPS = ["non_learner", "overgeneralizer", "physical", "perceptual"]
CUT, GRAIN = 0.0052, 0.6862


def turn(gap, period):
    return gap if period is None else (gap + period / 2) % period - period / 2


def drives(rows, person, robust=False, gaussian=False, learning=True):
    """Each trial that the model reads, with w0 + w1 g, or with None where a needed distance is missing."""
    strength, rated_sizes, session = {}, defaultdict(list), None
    per_mm = 68.62 / rows["span"].iloc[0]
    if not learning:
        cues = rows[rows["role"].isin(["CS+", "CS-"])].itertuples()
        strength = {(None, row.role, row.physical): 1.0 if row.role == "CS+" else -1.0 for row in cues}
    for row in rows[rows["role"].notna() & ~rows["phase"].isin(["practice", "habituation"])].itertuples():
        if row.session != session and session and not row.learning_continues:
            strength, rated_sizes = {}, defaultdict(list)
        session, period, pair = row.session, getattr(row, "period", None), getattr(row, "pair", None)
        shown = (pair, row.role, row.physical)
        if not np.isnan(row.perceived):
            rated_sizes[shown].append(row.physical + turn(row.perceived - row.physical, period))
        total, known = 0.0, not np.isnan(row.perceived)
        for source in [each for each in strength if each[0] == pair]:
            physical = perceptual = abs(turn(row.physical - source[2], period)) * per_mm
            if rated_sizes[source] and not np.isnan(row.perceived):
                perceptual = abs(turn(row.perceived - np.mean(rated_sizes[source]), period)) * per_mm
                perceptual = round(perceptual / GRAIN) * GRAIN if robust else perceptual
            elif source[1] != "TS":
                known = False
            for share, distance in ((person["weight"], perceptual), (1 - person["weight"], physical)):
                total = total + strength[source] * share * np.exp(
                    -((person["decay"] * distance) ** (1 + gaussian))
                )
        yield row, person["w0"] + person["w1"] * total if known else None

        before = strength.get(shown, 0.0)
        if row.role == "TS" and robust:
            strength[shown] = before + person["safety"] * ((1 if row.shock == 1 else -0.25) - before)
        elif row.role != "TS" and learning:
            outcome = row.shock if row.role == "CS+" else row.shock - 1
            strength[shown] = before if np.isnan(row.shock) else before + person["alpha"] * (outcome - before)


def paper_log_likelihood(rows, person, **variant):
    total = 0.0
    for row, drive in drives(rows, person, **variant):
        counts = variant.get("learning", True) or row.phase != "acquisition"
        if counts and drive is not None and not np.isnan(row.expectancy):
            total = total + stats.norm.logpdf(row.expectancy, 1 + 9 * special.expit(drive), person["sigma"])
    return total


def robust_log_likelihood(rows, person, levels_off=False, **variant):
    """For a scale of whole numbers."""
    total, carried, session = 0.0, 0.0, None
    scale = person["sigma"] * 4 / 9 * np.sqrt(3) / np.pi
    for row, drive in drives(rows, person, robust=True, **variant):
        carried, session = carried if row.session == session else 0.0, row.session
        if drive is not None and not np.isnan(row.expectancy):
            drive = drive / np.sqrt(1 + (drive / 2.5) ** 2) if levels_off else drive
            edges = (
                2 * (row.expectancy + np.array([-0.5, 0.5]) - row.scale_min) / (row.scale_max - row.scale_min)
                - 1
            )
            cuts = [
                2 * x / (1 + (2 * person["end_use"] - 1) * x**2) if abs(x) < 1 else x * np.inf for x in edges
            ]
            low, high = ((cut - drive) / scale - carried for cut in cuts)
            # The chance of the interval, as a product that keeps its precision in both tails.
            total = total + special.log_expit(high) + special.log_expit(-low) + np.log(-np.expm1(low - high))
            carried = carried + 3 * person["carry"] * (special.expit(low) + special.expit(high) - 1)
        carried = 0.9 * carried
    return total


def log_probability(rating, theta, sigma):
    """Of a Normal response that is rounded and clipped to a scale of 1 to 10."""
    low, high = -np.inf if rating == 1 else rating - 0.5, np.inf if rating == 10 else rating + 0.5
    return np.log(stats.norm.cdf(high, theta, sigma) - stats.norm.cdf(low, theta, sigma))


def population_priors(robust):
    def log_normal(mu, sigma):
        return stats.lognorm(sigma, scale=np.exp(mu))

    both = {"alpha_kappa": stats.uniform(1, 9)}
    if not robust:
        return both | {
            "alpha_mu": stats.uniform(),
            "w0_mu": stats.norm(0, 10),
            "lambda_mu": stats.truncnorm(-0.1, np.inf, 0.1, 1),
            "lambda_sigma": stats.uniform(),
            "w0_sigma": stats.halfcauchy(scale=2),
            "w1_shape": stats.halfcauchy(scale=2),
            "w1_rate": stats.halfcauchy(scale=2),
            "sigma_learner": stats.uniform(0, 1.5),
            "sigma_non_learner": stats.uniform(1.5, 1.5),
        }
    return both | {
        "alpha_mu": stats.beta(3, 5),
        "w0_mu": stats.norm(-0.5, 1.5),
        "sigma_non_learner_median": log_normal(0.7, 0.5),
        "sigma_non_learner_spread": stats.truncnorm(-1.5, np.inf, 0.6, 0.2),
        "w0_non_learner_mu": stats.norm(),
        "w0_non_learner_sigma": log_normal(0.3, 0.75),
        "lambda_mu": stats.truncnorm(-1, np.inf, 0.1, 0.1),
        "lambda_sigma": log_normal(-2.5, 0.75),
        "w0_sigma": log_normal(0, 0.6),
        "w1_shape": log_normal(1, 0.6),
        "w1_rate": log_normal(-0.5, 0.75),
        "sigma_median": log_normal(0.7, 1),
        "sigma_spread": log_normal(-0.8, 0.5),
        "perceptual_weight_median": stats.beta(4, 4),
        "perceptual_weight_spread": stats.truncnorm(-2, 3, 1.5, 0.5),
        "safety_rate_median": stats.truncnorm(0.002 / 0.15, 6, 0, 0.15),
        "safety_rate_spread": stats.truncnorm(-0.75, np.inf, 1.5, 0.4),
        "end_use_median": stats.beta(2, 2),
        "end_use_spread": stats.truncnorm(-1.6, np.inf, 1.2, 0.5),
        "carry_over_median": stats.truncnorm(-0.6, np.inf, 0.15, 0.2),
        "carry_over_spread": stats.truncnorm(-1, np.inf, 0.7, 0.15),
    }


def decay_prior(population, group):
    mean, sd = population["lambda_mu"], population["lambda_sigma"]
    low, high = (0, CUT) if group == "overgeneralizer" else (CUT, np.inf)
    return stats.truncnorm((low - mean) / sd, (high - mean) / sd, mean, sd)


def _cut_normal(mean, sd, low, high, rng):
    """By its upper tail, which is faster than SciPy's."""
    above = [special.ndtr((mean - end) / sd) for end in (high, low)]
    return np.clip(mean - sd * special.ndtri(rng.uniform(*above)), low, high)


def _people_by_group(population, robust, rng):
    mean, kappa = population["alpha_mu"], population["alpha_kappa"]
    gamma = stats.gamma(population["w1_shape"], scale=1 / population["w1_rate"])
    person = {
        "alpha": rng.beta(mean * kappa, (1 - mean) * kappa),
        "w0": rng.normal(population["w0_mu"], population["w0_sigma"]),
        "w1": np.nan_to_num(gamma.isf(gamma.sf(1) * rng.random(len(mean))), posinf=1),
    }
    if robust:
        for name, key in (("sigma", "sigma"), ("carry", "carry_over")):
            person[name] = rng.lognormal(np.log(population[f"{key}_median"]), population[f"{key}_spread"])
        for name, key in (("safety", "safety_rate"), ("end_use", "end_use")):
            odds = rng.normal(special.logit(population[f"{key}_median"]), population[f"{key}_spread"])
            person[name] = special.expit(odds)
    for group in GROUPS:
        decays = (0, CUT) if group == "overgeneralizer" else (CUT, np.inf)
        own = {"decay": _cut_normal(population["lambda_mu"], population["lambda_sigma"], *decays, rng)}
        if robust and group == "non_learner":
            own["w0"] = rng.normal(population["w0_non_learner_mu"], population["w0_non_learner_sigma"])
            median, spread = (population[f"sigma_non_learner_{part}"] for part in ("median", "spread"))
            own["sigma"] = rng.lognormal(np.log(median), spread)
        if robust:
            ends = {"physical": (-np.inf, 0), "perceptual": (0, np.inf)}.get(group, (-np.inf, np.inf))
            centre = special.logit(population["perceptual_weight_median"])
            own["weight"] = special.expit(
                _cut_normal(centre, population["perceptual_weight_spread"], *ends, rng)
            )
        else:
            own["weight"] = float(group == "perceptual")
            own["sigma"] = population["sigma_non_learner" if group == "non_learner" else "sigma_learner"]
        yield person | own | ({"w1": 0, "alpha": 0, "weight": 0} if group == "non_learner" else {})


def integrate(table, robust, count, rng):
    """For two people, P(group | ratings) and the posterior means of α and the weight.

    They come from averaging the likelihood over draws from the priors, with Normal(0, 1) for w0_mu.
    """
    population = {
        name: prior.rvs(count, random_state=rng) for name, prior in population_priors(robust).items()
    }
    population["w0_mu"] = rng.normal(0, 1, count)
    shares, score = (
        rng.dirichlet(np.ones(4), count).T,
        robust_log_likelihood if robust else paper_log_likelihood,
    )
    evidence, values = [], []
    for _, rows in table.groupby("participant"):
        people = list(_people_by_group(population, robust, rng))
        evidence.append(shares * np.exp([score(rows, person) for person in people]))
        values.append(
            [[np.broadcast_to(person[name], count) for person in people] for name in ("alpha", "weight")]
        )
    masses = np.array([own * other.sum(axis=0) for own, other in (evidence, evidence[::-1])])
    masses /= masses[0].sum()
    return masses.sum(axis=2), (np.array(values) * masses[:, None]).sum(axis=(2, 3))
