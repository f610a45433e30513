import io
import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from feargen.errors import FeargenError
from feargen.experiment.screen import Break, Choice, Fixation, Keyboard, OperatorPage, Prompt, Showing, Typing
from feargen.experiment.window import calibrate_screen
from feargen.protocols import load_protocol, parse_protocol
from tests.lab.desktop import HEIGHT, PATIENCE_S, UNIT, WIDTH, until
from tests.lab.remote import PX_PER_MM, RemoteWindow, process_with
from tests.protocols.editing import GRATINGS, edited

pytestmark = pytest.mark.lab

PROTOCOL = load_protocol("differential")
SIZE = Showing("S7", PROTOCOL.scales["size"].line, 1, "size")
EXPECTANCY = Showing("S7", PROTOCOL.expectancy_scale, 1, "expectancy")
GO = (Choice("go", "Continue"),)


@pytest.fixture(scope="module")
def remote(desktop):
    with process_with(desktop.env) as pool:
        yield RemoteWindow(pool)


@pytest.fixture
def window(remote):
    assert remote.open(PROTOCOL) == (WIDTH, HEIGHT)
    return remote


def answers(window):
    """The value, name, text or kind of each input."""
    inputs = [answer for answer in window.collect() if not isinstance(answer, Typing | Keyboard)]
    return [next(iter(vars(answer).values())) for answer in inputs]


def diameter_px(profile):
    """The distance between the centres of light of the outline's two sides."""
    places = np.arange(len(profile))
    first = places < np.average(places, weights=profile)
    return np.average(places[~first], weights=profile[~first]) - np.average(
        places[first], weights=profile[first]
    )


def circle_px(light):
    rows, columns = (np.flatnonzero(light.any(axis=axis)) for axis in (1, 0))
    return diameter_px(light[round(rows.mean())]), diameter_px(light[:, round(columns.mean())])


@pytest.mark.parametrize(
    "settings",
    [{}, {"fullscreen": False, "width_px": 1279, "height_px": 799, "px_per_mm": 4.7}],
    ids=["full", "odd"],
)
def test_all_ten_circles_are_outlines_of_their_size(remote, desktop, settings):
    remote.open(PROTOCOL, **settings)
    px_per_mm = settings.get("px_per_mm", PX_PER_MM)
    assert len(PROTOCOL.stimuli) == 10
    for name, circle in PROTOCOL.stimuli.items():
        diameter_mm = circle.diameter_mm
        remote.show(replace(SIZE, stimulus=name))
        light = desktop.pixels()[: round(78 * UNIT), :, 0] / 255
        assert circle_px(light) == pytest.approx([diameter_mm * px_per_mm] * 2, abs=0.25)
        assert light.sum() == pytest.approx(np.pi * diameter_mm * 0.8 * px_per_mm**2, rel=0.02)


def test_quick_clicks_are_all_caught(window, desktop):
    for view, values in ((SIZE, [0, 1, 97, 199, 200]), (EXPECTANCY, list(range(1, 11)))):
        window.show(view)
        for value in values:
            desktop.rate(view.scale, value)
        assert answers(window) == values


def test_only_a_click_on_the_scale_leaves_a_marker_and_only_in_its_trial(window, desktop):
    window.show(SIZE)
    untouched = desktop.pixels()
    desktop.tap(0, 0)
    assert answers(window) == []
    assert np.array_equal(desktop.pixels(), untouched)
    desktop.rate(SIZE.scale, 150)
    assert answers(window) == [150]
    changed_columns = np.flatnonzero((desktop.pixels() != untouched).any(axis=(0, 2)))
    assert changed_columns.mean() == pytest.approx(WIDTH / 2 + 24 * UNIT, abs=UNIT)
    window.show(SIZE)
    assert np.array_equal(desktop.pixels(), untouched)


def test_dragging_corrects_a_rating_but_does_not_reach_the_next_scale(window, desktop):
    window.show(SIZE)
    desktop.xdotool(*desktop.move(0, -39 * UNIT), "mousedown", 1, *desktop.move(24 * UNIT, 0))
    assert answers(window) == [100, 150]
    desktop.xdotool(*desktop.move(0, -39 * UNIT))
    window.show(EXPECTANCY)
    desktop.xdotool(*desktop.move(-24 * UNIT, -39 * UNIT), "mouseup", 1)
    assert answers(window) == []


def test_a_click_made_before_a_view_appears_does_not_answer_it_but_stop_is_kept(window, desktop):
    window.show(SIZE)
    desktop.rate(SIZE.scale, 200)
    desktop.keys("Escape")
    window.show(EXPECTANCY)
    assert answers(window) == ["stop"]


def test_stop_and_pause_work_in_every_view(window, desktop):
    pages = [Prompt("", "Text", GO), OperatorPage("", "Text", GO), OperatorPage("", "Text")]
    for view in (SIZE, Fixation(), Break("Rest", 1e4), *pages):
        window.show(view)
        desktop.keys("p", "Escape")
        assert answers(window) == ["pause", "stop"]


def test_losing_the_keyboard_pauses_a_trial(window, desktop):
    window.show(SIZE)
    desktop.xdotool("search", "--onlyvisible", "--name", "^feargen$", "windowfocus")
    assert answers(window) == []
    desktop.xdotool("search", "--maxdepth", 0, "--name", "", "windowfocus")
    assert set(answers(window)) == {"pause"}
    window.show(Break("Rest", 1e4))
    assert answers(window) == []
    window.show(SIZE)
    assert answers(window) == ["pause"]


def test_the_participant_and_the_operator_cannot_answer_for_each_other(window, desktop):
    window.show(Prompt("", "Text", GO))
    desktop.keys("Return", "Left", "space")
    assert answers(window) == []
    desktop.button()
    assert answers(window) == ["go"]
    window.show(OperatorPage("", "Text", GO))
    desktop.button()
    assert answers(window) == []
    desktop.keys("KP_Enter")
    assert answers(window) == ["go"]


def test_the_pain_scale_must_be_answered_before_going_on(window, desktop):
    window.show(Prompt("", "", GO, scale=PROTOCOL.pain_scale))
    desktop.button()
    desktop.rate_pain(PROTOCOL.pain_scale, 0)
    desktop.button()
    assert answers(window) == [0, "go"]


def test_a_field_takes_what_is_typed_and_enter_alone_confirms_nothing(window, desktop):
    window.show(OperatorPage("", "Text"))
    desktop.keys("Return", "Return", "4", "space", "comma", "7", "BackSpace", "5", "Return")
    assert answers(window) == ["4,5"]


@pytest.mark.parametrize(("operator_view", "opens"), [("terminal", False), ("auto", True)])
def test_the_participant_sees_nothing_of_the_operator_s_page(remote, desktop, operator_view, opens):
    def look(view, *keys):
        remote.show(view)
        desktop.keys(*keys)
        remote.collect()
        return desktop.pixels().tobytes()

    remote.open(PROTOCOL, operator_view=operator_view)
    dial = OperatorPage("", "Set the dial to 18 mA.")
    waiting = look(OperatorPage("", "Writing to COM3 failed."), "x")
    assert look(dial, "1", "8") == waiting
    assert (look(dial, "Tab") != waiting) == opens
    remote.show(SIZE)
    assert look(dial, "1") == waiting


def test_a_click_that_is_too_early_leaves_no_marker_even_if_dragged(window, desktop):
    window.show(replace(EXPECTANCY, too_early_s=1e4))
    untouched = desktop.pixels()
    desktop.xdotool(*desktop.move(-48 * UNIT, -39 * UNIT), "mousedown", 1, *desktop.move(0, 0), "mouseup", 1)
    assert answers(window) == [1]
    assert np.array_equal(desktop.pixels(), untouched)


def test_a_long_anchor_stays_on_the_screen_and_the_short_one_takes_its_size(remote, desktop):
    def short_anchor(other):
        protocol = edited(PROTOCOL, {"scales.expectancy.maximum_label": other})
        remote.open(protocol)
        remote.show(replace(EXPECTANCY, scale=protocol.expectancy_scale))
        ink = desktop.pixels()[round(94.5 * UNIT) :].any(axis=(0, 2))
        assert not ink[[0, WIDTH // 2, -1]].any()
        return np.ptp(np.flatnonzero(ink[: WIDTH // 2]))

    long = "I am as certain as I can be that a shock is going to follow this circle, without any doubt"
    assert short_anchor(long) < 0.9 * short_anchor("yes")


def test_a_scale_with_keys_takes_its_keys_from_either_row_and_no_click(remote, desktop):
    rings = load_protocol("rings")
    remote.open(rings)
    remote.show(Showing("R1", rings.expectancy_scale, 1, "expectancy"))
    desktop.rate(rings.expectancy_scale, 2)
    desktop.keys("3", "4", "KP_End", "Return", "2")
    assert answers(remote) == [3, 1, 2]


def test_where_ratings_take_keys_a_page_takes_an_arrow_and_then_space(remote, desktop):
    def after(prompt, *keys):
        remote.show(prompt)
        desktop.keys(*keys)
        return answers(remote)

    rings = load_protocol("rings")
    remote.open(rings)
    question = Prompt("", "Text", tuple(Choice(name, name) for name in ("stronger", "keep", "stop")))
    assert after(question, "space", "space", "1", "Left", "Left", "Return") == []
    assert after(question, "Left", "Right", "space") == ["keep"]
    assert after(question, "space", "Right", "Right", "space") == ["stop"]
    remote.show(Prompt("", "Text", GO))
    time.sleep(1.2)
    desktop.keys("space")
    assert answers(remote) == ["go"]
    pain = Prompt("", "", GO, scale=rings.pain_scale)
    assert after(pain, "space", "Right", "Right", "space") == [5, 6, "go"]


def test_the_pain_scale_can_also_be_rated_after_a_phase(remote, desktop):
    protocol = edited("rings", {"phase.3.rate_after": ["pain"]})
    remote.open(protocol)
    remote.show(Showing("R1", protocol.pain_scale, 0, "pain", after_phase=True))
    desktop.rate(protocol.pain_scale, 7)
    assert answers(remote) == [7]


@pytest.mark.parametrize("size_px", [(301, 200), (1920, 1080)])
def test_an_image_is_shown_upright_pixel_for_pixel_or_else_reduced_to_fit(remote, desktop, size_px):
    pixels = np.random.default_rng(1).integers(1, 100, (*size_px[::-1], 3), dtype=np.uint8)
    pixels[: size_px[1] // 2, : size_px[0] // 2, 0] = 250
    stored, gratings = io.BytesIO(), load_protocol(GRATINGS)
    Image.fromarray(pixels).save(stored, "BMP")
    text = gratings.text.replace('"grating-2.png", value = 45.0, width_mm = 90', '"own.bmp", value = 45.0')
    remote.open(parse_protocol(text, "own.toml", {**gratings.files, "own.bmp": stored.getvalue()}))
    remote.show(Showing("G2", None, 1, ""))
    seen = desktop.pixels()
    rows, columns = np.nonzero((seen != 128).any(axis=2))
    seen = seen[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    if size_px[1] < HEIGHT:
        np.testing.assert_array_equal(seen, pixels)
    else:
        assert seen.shape[:2] == pytest.approx((78 * UNIT, 78 * UNIT * 16 / 9), abs=1)
        assert seen[9, 9, 0] > 200 > seen[-9, 9, 0]


def test_a_rehearsal_is_marked_on_every_view(remote, desktop):
    remote.open(PROTOCOL, banner="Rehearsal")
    for view in (SIZE, Fixation(), Break("Rest", 1e4), Prompt("", "Text", GO)):
        remote.show(view)
        assert tuple(desktop.pixels()[5, 5]) == (240, 180, 60)


def test_a_long_page_in_a_labs_own_colours_stays_clear_of_the_edges_and_buttons(remote, desktop):
    remote.open(edited(PROTOCOL, {"display.background": "#808080", "display.foreground": "#000000"}))
    remote.show(Prompt("", "Größe, проба, μέγεθος. " * 65, GO))
    pixels = desktop.pixels()[:, :, 0]
    assert pixels[0, 0] == 128
    rows, columns = np.nonzero(pixels[: round(77 * UNIT)] < 64)
    assert 7 * UNIT < rows.min() < rows.max() < 75 * UNIT
    assert 28 * UNIT < columns.min() < columns.max() < WIDTH - 28 * UNIT


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"px_per_mm": 6.0}, "needs 121 × 121 mm"), ({"index": 3}, "no screen with index 3")],
)
def test_an_unfit_screen_is_refused(remote, settings, message):
    with pytest.raises(FeargenError, match=message):
        remote.open(PROTOCOL, **settings)


def test_no_display_is_a_plain_error(desktop):
    env = desktop.env | {"DISPLAY": ""}
    with process_with(env) as pool, pytest.raises(FeargenError, match="No window could open"):
        RemoteWindow(pool).open(PROTOCOL)


def test_the_ruler_screen_measures_the_line_that_it_draws(remote, desktop):
    def line_px():
        return (desktop.pixels()[round(44 * UNIT), :, 2] == 255).sum()

    remote.close()
    result = remote.pool.submit(calibrate_screen, 0, True)
    try:
        length_px = until(line_px, "the line")
        desktop.keys(*"16", "Return")
        until(
            lambda: desktop.pixels()[round(57 * UNIT) : round(63 * UNIT)].any(), "centimetres to be refused"
        )
        desktop.keys(*"160", "Return")
        until(lambda: line_px() < 10, "the circle")
        light = desktop.pixels()[round(9 * UNIT) : round(83 * UNIT), :, 2] / 255
        desktop.keys("y")
        measured = result.result(PATIENCE_S)
        assert list(measured.values()) == [WIDTH, HEIGHT, WIDTH, HEIGHT, round(length_px / 160, 4)]
    finally:
        desktop.keys("Escape")
    assert circle_px(light) == pytest.approx([100 * length_px / 160] * 2, abs=0.25)


def test_a_destroyed_window_is_an_error_and_not_an_unseen_page(desktop):
    with process_with(desktop.env) as pool:
        window = RemoteWindow(pool)
        window.open(PROTOCOL)
        window.show(Prompt("", "Text", GO))
        desktop.xdotool("search", "--onlyvisible", "--name", "^feargen$", "windowclose")
        with pytest.raises(FeargenError, match="window was destroyed"):
            window.collect()
        window.close()
