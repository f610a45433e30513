"""Ports, the stimulator, sounds and the rig file."""

INSTALL_LAB = (
    "Install feargen[lab] on Python 3.12. In a clone of feargen, run: "
    'uv tool install --reinstall --python 3.12 ".[lab]"'
)
