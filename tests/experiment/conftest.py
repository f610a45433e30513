import pytest

from feargen.experiment import window
from feargen.workflows.run import run_session
from tests.experiment.bench import Bench
from tests.protocols.editing import SHORT


@pytest.fixture
def lab(monkeypatch, tmp_path):
    """A bench for the commands, with a headless screen in the window's place."""
    bench = Bench(monkeypatch, tmp_path)
    bench.size_px, bench.monitor_px, bench.banners = (1280, 800), (1280, 800), []
    bench.rig_path, bench.out = tmp_path / "rig.toml", tmp_path / "données"
    (tmp_path / "port").touch()
    bench.rig_path.write_text(bench.rig.text, encoding="utf-8")

    def open_window(settings, clock, protocol, banner, **options):
        screen = bench.make_screen()
        screen.size_px, screen.monitor_px = bench.size_px, bench.monitor_px
        bench.banners.append(banner)
        return screen

    monkeypatch.setattr(window, "open_window", open_window)
    for module in ("run", "rig_checks"):
        monkeypatch.setattr(f"feargen.workflows.{module}.RealClock", lambda speed=1: bench.clock)
    bench.session = lambda participant="P1", protocol=SHORT, **options: run_session(
        protocol, bench.rig_path, participant, bench.out, **options
    )
    return bench
