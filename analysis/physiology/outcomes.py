"""The columns of scores.csv that can be analysed, and how a figure's axis names each."""

OUTCOMES = {
    "startle": "Startle magnitude (T-score)",
    "startle_uv": "Startle magnitude (µV)",
    "startle_amplitude_uv": "Startle amplitude (µV)",
    "startle_iti": "Startle magnitude between stimuli (T-score)",
    "startle_iti_uv": "Startle magnitude between stimuli (µV)",
    "scr": "Skin conductance response, log(1 + µS)",
    "scr_us": "Skin conductance magnitude (µS)",
    "scr_amplitude_us": "Skin conductance amplitude (µS)",
}
