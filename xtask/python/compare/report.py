"""The comparison as a Markdown table and as a chart."""

import json
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import TypedDict

from compare.engines import BASELINE, GENAI, LLAMA, LLAMA_FLASH, OURS, PEERS, RUST_ENGINE

TITLES = {
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    LLAMA_FLASH: "llama.cpp, flash attention",
    GENAI: "onnxruntime-genai",
}
ENGINES = (OURS, *PEERS, LLAMA, LLAMA_FLASH, GENAI, RUST_ENGINE, BASELINE)
NOISE_NOTE = "A ratio marked ? is noise: the medians disagree with it."


class Figures(TypedDict):
    ms: float
    load_ms: float
    added_mib: float | None


class Row(TypedDict):
    model: str
    threads: int
    engines: dict[str, Figures]
    skipped: dict[str, str]
    # Or the baseline, if no peer ran.
    fastest_peer: str
    # The median over the rounds of that peer's time divided by ours.
    ratio: float
    # Likewise for the baseline, if it ran.
    baseline_ratio: float | None
    # Whether the medians disagree with either ratio.
    noisy: bool


def marked(row: Row) -> str:
    return f"{row['ratio']:.2f}{'?' * row['noisy']}"


def change(row: Row) -> str:
    """How much longer acl takes than the baseline."""
    ratio = row["baseline_ratio"]
    return "" if ratio is None else f"{1 / ratio - 1:+.1%}{'?' * row['noisy']}"


def progress(row: Row) -> str:
    times = ", ".join(f"{name} {figures['ms']:.2f}" for name, figures in row["engines"].items())
    lines = [f"{row['model']}, {row['threads']} threads: {marked(row)} ({times} ms)"]
    return "\n".join(lines + [f"  without {name}: {why}" for name, why in row["skipped"].items()])


def write(stem: Path, summary: Mapping[str, object], tables: str) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".json").write_text(json.dumps(summary, indent=1), encoding="utf-8")
    stem.with_suffix(".md").write_text(tables, encoding="utf-8")


def that_ran(engines: tuple[str, ...], rows: list[Row]) -> list[str]:
    return [engine for engine in engines if any(engine in row["engines"] for row in rows)]


def markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def latency_table(rows: list[Row]) -> str:
    engines = that_ran(ENGINES, rows)

    def cells(row: Row) -> list[str]:
        times = [f"{row['engines'][e]['ms']:.2f}" if e in row["engines"] else "" for e in engines]
        ratio = marked(row) if row["noisy"] else f"**{marked(row)}**"
        changes = [change(row)] * (BASELINE in engines)
        return [row["model"], str(row["threads"]), *times, ratio, *changes]

    header = ["Model", "Threads", *(TITLES.get(e, e) for e in engines), "Ratio"]
    header += ["Time against the baseline"] * (BASELINE in engines)
    note = f"\n\n{NOISE_NOTE}" * any(row["noisy"] for row in rows)
    return markdown(header, [cells(row) for row in rows]) + note


def mebibytes(figures: Figures | None) -> str:
    return f"{figures['added_mib']:.0f}" if figures and figures["added_mib"] else ""


def memory_table(rows: list[Row]) -> str:
    engines = that_ran(ENGINES, rows)

    def cells(row: Row) -> list[str]:
        memory = [mebibytes(row["engines"].get(engine)) for engine in engines]
        return [row["model"], str(row["threads"]), *memory]

    header = ["Model", "Threads", *(f"{TITLES.get(e, e)} MiB" for e in engines)]
    return markdown(header, [cells(row) for row in rows])


def footprint_table(rows: list[Row]) -> str:
    engines = that_ran((OURS, "onnxruntime", BASELINE), rows)

    def cells(row: Row) -> list[str]:
        figures = [row["engines"].get(engine) for engine in engines]
        memory = map(mebibytes, figures)
        return [row["model"], *memory, *(f"{f['load_ms']:.0f}" if f else "" for f in figures)]

    header = ["Model", *(f"{TITLES.get(e, e)} {u}" for u in ("MiB", "load ms") for e in engines)]
    return markdown(header, [cells(row) for row in rows if row["threads"] == rows[0]["threads"]])


def chart(rows: list[Row]) -> str:
    """Bars of the ratio, with a line at one. The colours suit light and dark pages."""
    models = list(dict.fromkeys(row["model"] for row in rows))
    counts = sorted({row["threads"] for row in rows})
    left, top, bar, unit = 130, 50, 11, 520 / max(2.0, *(row["ratio"] for row in rows))
    pitch = bar * len(counts) + 9
    bottom = top + pitch * len(models)
    colours = {n: ("#2f7ed8", "#e8893a", "#3a9e6e")[i % 3] for i, n in enumerate(counts)}

    def text(x: float, y: float, content: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'

    shapes = [text(left, 16, "The fastest peer's time divided by acl's (above 1, acl is faster)")]
    for i, count in enumerate(counts):
        label = f"■ {count} thread{'s' * (count > 1)}"
        shapes.append(text(left + 90 * i, 36, label, f'fill="{colours[count]}"'))
    for i, model in enumerate(models):
        shapes.append(text(left - 8, top + (i + 0.5) * pitch, model, 'text-anchor="end"'))
    for row in rows:
        y = top + pitch * models.index(row["model"]) + bar * counts.index(row["threads"])
        width, colour = unit * row["ratio"], colours[row["threads"]]
        shapes.append(
            f'<rect x="{left}" y="{y}" width="{width:.0f}" height="{bar - 1}" fill="{colour}"/>'
        )
        label_x = left + max(width, unit) + 5
        shapes.append(text(label_x, y + 9, marked(row), 'font-size="10"'))
    if any(row["noisy"] for row in rows):
        shapes.append(text(left + 90 * len(counts), 36, "? marks noise"))
    shapes.append(f'<path d="M{left + unit:.0f} {top - 5}V{bottom}" stroke="#7d8590"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{bottom + 5}" '
        'font-family="sans-serif" font-size="12" fill="#7d8590">\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )
