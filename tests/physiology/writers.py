"""Recorders' files, written from the formats' descriptions. `signals` is {name: (samples, unit)}."""

import struct

import edfio
import numpy as np
import pandas as pd


def trigger_channel(markers, length, rate_hz):
    channel = np.zeros(length)
    for time_s, code in markers:
        channel[round(time_s * rate_hz) :][: round(0.01 * rate_hz)] = int(code)
    return channel


def write_edf(path, signals, rate_hz, markers):
    """With a channel for each digital line."""
    codes = trigger_channel(markers, len(next(iter(signals.values()))[0]), rate_hz).astype(int)
    lines = [
        edfio.EdfSignal(5.0 * (codes >> bit & 1), rate_hz, label="Digital input", physical_range=(0, 5))
        for bit in range(8)
        if (codes >> bit & 1).any()
    ]
    body = [
        edfio.EdfSignal(x, rate_hz, label=name, physical_dimension=unit)
        for name, (x, unit) in signals.items()
    ]
    edfio.Edf(body + lines).write(path)


def write_bdf(path, signals, rate_hz, markers):
    """With a BioSemi's status channel: unused lines rest high, and a bit above them comes and goes."""
    status = trigger_channel(markers, len(next(iter(signals.values()))[0]), rate_hz) + 0x10FF00
    status[: len(status) // 2] += 0x10000
    limits = (-(2**23), 2**23 - 1)
    body = [
        edfio.BdfSignal(x, rate_hz, label=name, physical_dimension=unit)
        for name, (x, unit) in signals.items()
    ]
    edfio.Bdf([*body, edfio.BdfSignal(status, rate_hz, label="Status", physical_range=limits)]).write(path)


def write_vhdr(path, signals, rate_hz, markers):
    np.column_stack([x for x, _ in signals.values()]).astype("<f4").tofile(path.with_suffix(".eeg"))
    common = f"[Common Infos]\nCodepage=UTF-8\nDataFile={path.stem}.eeg\n"
    channels = [f"Ch{n}={name},,1,{unit}" for n, (name, (_, unit)) in enumerate(signals.items(), start=1)]
    path.write_text(
        f"Brain Vision Data Exchange Header File Version 1.0\n{common}MarkerFile={path.stem}.vmrk\n"
        f"DataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels={len(signals)}\n"
        f"SamplingInterval={1e6 / rate_hz}\n[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\n"
        + "\n".join(channels),
        encoding="utf-8",
    )
    rows = [
        f"Mk{n}=Stimulus,S{code:>3},{round(t * rate_hz) + 1},1,0" for n, (t, code) in enumerate(markers, 1)
    ]
    path.with_suffix(".vmrk").write_text(
        f"Brain Vision Data Exchange Marker File, Version 1.0\n{common}[Marker Infos]\n" + "\n".join(rows),
        encoding="utf-8",
    )


def write_csv(path, signals, rate_hz, markers):
    table = pd.DataFrame({f"{name} ({unit})": x for name, (x, unit) in signals.items()})
    table.insert(0, "Time", np.arange(len(table)) / rate_hz)
    table["Marker"] = trigger_channel(markers, len(table), rate_hz).astype(int)
    table.round(5).to_csv(path, index=False)


def write_xdf(path, signals, rate_hz, markers, stamps_s=None):
    """LSL's clock starts anywhere, and the nominal rate is only a claim."""

    def chunk(tag, content):
        return struct.pack("<BQH", 8, len(content) + 2, tag) + content

    def header(stream, count, rate, kind, desc=""):
        xml = (
            f"<info><name>s{stream}</name><type>t</type><channel_count>{count}</channel_count>"
            f"<nominal_srate>{rate}</nominal_srate><channel_format>{kind}</channel_format><desc>{desc}</desc></info>"
        )
        return chunk(2, struct.pack("<I", stream) + xml.encode())

    samples = np.column_stack([x for x, _ in signals.values()])
    rows = np.zeros(len(samples), [("size", "u1"), ("stamp", "<f8"), ("values", "<f4", (len(signals),))])
    rows["size"], rows["values"] = 8, samples
    rows["stamp"] = 5000 + (np.arange(len(rows)) / rate_hz if stamps_s is None else stamps_s)
    labels = "".join(
        f"<channel><label>{name}</label><unit>{u}</unit></channel>" for name, (_, u) in signals.items()
    )
    texts = b"".join(struct.pack("<BdBB", 8, 5000 + t, 1, len(code)) + code.encode() for t, code in markers)
    with path.open("wb") as file:
        file.write(b"XDF:" + chunk(1, b"<info><version>1.0</version></info>"))
        file.write(header(1, len(signals), rate_hz * 1.02, "float32", f"<channels>{labels}</channels>"))
        file.write(header(2, 1, 0, "string"))
        for start in range(0, len(rows), 1000):
            part = rows[start : start + 1000]
            file.write(chunk(3, struct.pack("<IBI", 1, 4, len(part)) + part.tobytes()))
        file.write(chunk(3, struct.pack("<IBI", 2, 4, len(markers)) + texts))


WRITERS = {".edf": write_edf, ".bdf": write_bdf, ".vhdr": write_vhdr, ".csv": write_csv, ".xdf": write_xdf}
