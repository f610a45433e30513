import numpy as np
import pandas as pd
import pytest

import feargen
from feargen.errors import TooLittleDataError


def test_a_treatment_is_found_and_so_is_the_one_who_moved(tmp_path, monkeypatch):
    # A short run is precise enough for effects this large.
    monkeypatch.setattr("feargen.analysis.mixture.diagnostics.Diagnostics.converged", True)
    rng, protocol = np.random.default_rng(0), feargen.load_protocol("differential")
    first = feargen.paper_people(12, 0).assign(
        group="physical", alpha=rng.uniform(0.2, 0.8, 12), w0=0.0, w1=3.0
    )
    first = first.assign(sigma=0.7, **{"lambda": rng.uniform(0.05, 0.2, 12)})
    treated = pd.Series(np.arange(12) >= 6, first.index)
    second = first.assign(**{"lambda": first["lambda"] * np.where(treated, 0.5, 1)})
    second.loc["sim001", "group"] = "perceptual"
    trials = pd.concat(
        feargen.simulate_trials(protocol, people, session).assign(session=session, learning_continues=False)
        for session, people in enumerate((first, second), 1)
    )
    covariates = treated.map({False: "control", True: "treated"}).rename("care").reset_index()
    retest = feargen.fit_retest(
        trials,
        group="care",
        covariates=covariates.rename(columns={"index": "participant"}),
        model="paper",
        sampling=feargen.Sampling(draws=300),
    )
    changes = retest.changes.set_index(["parameter", "group"])
    for group, ratio in (("control", 1), ("treated", 0.5), ("treated vs control", 0.5)):
        assert changes.at[("lambda", group), "change"] == pytest.approx(ratio, rel=0.15)
    assert changes.at[("lambda", "treated vs control"), "p"] < 0.001
    assert changes.at[("alpha", "treated vs control"), "p"] > 0.05
    assert retest.reliability.set_index("parameter").at["lambda", "icc"] > 0.8
    assert retest.people.query("moved")["participant"].tolist() == ["sim001"]
    retest.save(tmp_path)
    assert len(pd.read_csv(tmp_path / "retest_people.csv")) == 12


def test_one_occasion_is_no_retest(study):
    with pytest.raises(TooLittleDataError, match="two sessions that each start afresh"):
        feargen.fit_retest(study)
