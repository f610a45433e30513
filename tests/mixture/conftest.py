import pytest

import feargen


@pytest.fixture(scope="session")
def study():
    """Twelve simulated people of the differential protocol."""
    trials = feargen.simulate_trials(feargen.load_protocol("differential"), feargen.paper_people(12, 5), 5)
    return feargen.read_trials(trials)


@pytest.fixture(scope="session")
def paper_fit(study):
    return feargen.fit_mixture(study, model="paper")


@pytest.fixture(scope="session")
def robust_fit(study):
    return feargen.fit_mixture(study)
