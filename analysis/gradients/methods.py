"""The paragraph of a Methods section that says which of these analyses were run, and how."""

from collections.abc import Iterator

from feargen.analysis.gradients.cells import RETURN_OF_FEAR
from feargen.analysis.gradients.results import GradientResults
from feargen.words import listed


def methods_text(results: GradientResults) -> str:
    """Plain text on the analyses that `results` holds, and on no others."""
    return " ".join([*_data(results), *_tests(results), *_models(results)])


def _data(results: GradientResults) -> Iterator[str]:
    if len(results.stimulus_means):
        yield "A gradient is a person's mean response to each stimulus over the test trials, shocked or not."
    if results.within:
        yield f"Within people, the test was also split by {listed(results.within)}."
    if {"third", "half"} & set(results.within):
        yield "Parts of the test are equal parts of each person's responses to each stimulus."
    if len(results.phase_anova):
        yield "Other phases were analysed by CS and time."
    if results.phase_anova["analysis"].astype(str).str.startswith(RETURN_OF_FEAR).any():
        yield "Return of fear sets the end of one unreinforced phase against the start of the next."


def _tests(results: GradientResults) -> Iterator[str]:
    groupings = {*results.anova["grouping"], *results.phase_anova["grouping"]}
    is_number = "continuous" in groupings or (results.shape["effect_size_name"] == "r").any()
    if groupings:
        role = "a centred covariate" if is_number else "a factor between people"
        between = f", with {results.covariate} as {role}" if groupings != {"none"} else ""
        yield f"Repeated-measures ANOVAs (Type III) used the people with a value in every cell{between}."
        yield "Degrees of freedom and p are Greenhouse–Geisser corrected, and partial η² has a 90% interval."
        yield "Each follow-up contrast has its own error term. Its p has Holm's correction within its family,"
        yield "and its 95% interval is uncorrected."
    if len(results.shape):
        aspects = {
            "level": "level (the mean response)",
            "width": "width (a contrast that follows a stretching of the mean gradient)",
            "tilt": "tilt (one side of the CS+ minus the other)",
        }
        scored = listed(text for name, text in aspects.items() if name in set(results.shape["aspect"]))
        how = f"regressed on {results.covariate}" if is_number else "compared between groups by Welch's tests"
        yield f"Each gradient was scored for {scored}. These scores and the indices were {how},"
        yield "with a Hotelling test of all aspects of shape together."
    if len(results.retest):
        yield "Retest reliability is the intraclass correlation for absolute agreement of single measures."


def _models(results: GradientResults) -> Iterator[str]:
    if len(results.models):
        method = "REML" if (results.models["method"] == "REML").any() else "maximum likelihood"
        crossed = ", crossed with the factors within people," if results.within else ""
        yield f"The mixed models of Vanbrabant et al. (2015){crossed} were fitted by {method},"
        yield "with Satterthwaite's degrees of freedom."
    if len(results.curves):
        yield "Each person's peak, height and widths were estimated with a hierarchical version of the"
        yield "augmented Gaussian of Lee, Mills, Hayes and Livesey (2021), sampled in PyMC."
