"""Small simulated data sets for the gradient tests."""

import numpy as np
import pandas as pd

DIAMETERS_MM = 50.8 + 7.624 * np.arange(10)


def gradients(people=24, stimuli=6, seed=0, drop=0.0, slope_sd=0.3):
    """A table of `participant, d, y, u`, without the share `drop` of its rows."""
    rng = np.random.default_rng(seed)
    person, d = np.indices((people, stimuli)).reshape(2, -1)
    u = rng.integers(0, 11, people)[person].astype(float)
    own = rng.normal(0, [1, slope_sd, 0.06], (people, 3))[person]
    y = 8 + own[:, 0] + (own[:, 1] - 1 + 0.04 * u) * d + own[:, 2] * d**2 + rng.normal(0, 0.5, len(d))
    table = pd.DataFrame({"participant": [f"P{each + 1}" for each in person], "d": d * 1.0, "y": y, "u": u})
    return table[rng.random(len(table)) >= drop].reset_index(drop=True)


def trials(participant, physical, cs_plus, cs_minus=None, rating=lambda index, repeat: 1 + index, repeats=2):
    """One person's trials: a CS+ rated 10 in acquisition and in reacquisition, then each stimulus."""
    rows = [(phase, cs_plus, 10.0) for phase in ("acquisition", "reacquisition")]
    rows += [
        ("generalization", index, rating(index, repeat))
        for repeat in range(repeats)
        for index in range(len(physical))
    ]
    phase, index, expectancy = zip(*rows, strict=True)
    return pd.DataFrame(
        {
            "participant": participant,
            "trial": range(1, len(rows) + 1),
            "phase": phase,
            "role": [{cs_plus: "CS+", cs_minus: "CS-"}.get(each, "TS") for each in index],
            "physical": np.asarray(physical, float)[list(index)],
            "perceived": np.nan,
            "expectancy": np.array(expectancy, float),
            "shock": np.nan,
            "scale_min": 1,
            "scale_max": 10,
            "span": 68.62,
            "protocol": "test",
            "simulated": False,
        }
    )


def study(people, seed=0, **design):
    """Trials of people with random ratings, on seven circles with the CS+ in the middle."""
    rng = np.random.default_rng(seed)
    design = {"rating": lambda *_: rng.integers(1, 11)} | design
    return pd.concat(
        [trials(f"P{each + 1}", DIAMETERS_MM[3:], 3, **design) for each in range(people)], ignore_index=True
    )


def noted(results, *words):
    return any(all(word in text for word in words) for text in results.notes)


def session(phases, people=12, seed=0, rating=None, **columns):
    """Everyone's trials on five stimuli from the CS- (1) to the CS+ (5). `phases` are (phase, stimuli)."""
    phase, physical = zip(*((name, each) for name, stimuli in phases for each in stimuli), strict=True)
    one = pd.DataFrame({"trial": range(1, len(phase) + 1), "phase": phase, "physical": physical})
    table = pd.concat([one.assign(participant=f"P{each + 1}") for each in range(people)], ignore_index=True)
    table["role"] = table["physical"].map({1: "CS-", 2: "TS", 3: "TS", 4: "TS", 5: "CS+"})
    table["group"] = np.repeat(np.where(np.arange(people) % 3, "patient", "control"), len(one))
    table = table.assign(**columns)
    noise = np.random.default_rng(seed).normal(0, 0.5, len(table))
    table["expectancy"] = noise + (rating(table) if rating else table["physical"])
    fixed = {"perceived": np.nan, "shock": np.nan, "span": 4.0}
    scale = {"scale_min": table["expectancy"].min() - 1, "scale_max": table["expectancy"].max() + 1}
    return table.assign(**fixed, **scale, protocol="test", simulated=False)


def two_factors():
    """14 people on 4 stimuli, by a factor `a` of three levels and `b` of two. Three people lack a cell."""
    rng = np.random.default_rng(5)
    person, a, b, step = np.indices((14, 3, 2, 4)).reshape(4, -1)
    u = rng.integers(20, 60, 14)[person].astype(float)
    y = 0.03 * u * step + 0.3 * a + 0.1 * b * step**2 + rng.normal(0, 0.3, len(person))
    for levels in (0, 3 * a, 10 + b):
        y += (
            rng.normal(0, 0.6, (14, 12))[person, levels] + rng.normal(0, 0.3, (14, 12))[person, levels] * step
        )
    y += rng.normal(0, 0.4, (14, 4))[person, step] + rng.normal(0, 0.4, (14, 3, 2))[person, a, b]
    table = session([("generalization", [1, 2, 3, 4] * 6)], people=14).assign(scale_min=-8, scale_max=15)
    role = np.array(["CS-", "TS", "TS", "CS+"])[step]
    return table.assign(role=role, expectancy=y, u=u, a=a + 1, b=np.array(["x", "y"])[b]).drop([3, 30, 100])
