"""The comparison as a Markdown table and as a chart."""

from html import escape
from typing import TypedDict

from compare.engines import BASELINE, OURS, PEERS

TITLES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
ENGINES = (OURS, *PEERS, BASELINE)


class Figures(TypedDict):
    ms: float
    load_ms: float
    added_mib: float | None


class Row(TypedDict):
    model: str
    threads: int
    engines: dict[str, Figures]
    skipped: dict[str, str]
    fastest_peer: str
    # The median over the rounds of that peer's time divided by ours.
    ratio: float


def markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def latency_table(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        times = [f"{row['engines'][e]['ms']:.2f}" if e in row["engines"] else "" for e in ENGINES]
        return [row["model"], str(row["threads"]), *times, f"**{row['ratio']:.2f}**"]

    header = ["Model", "Threads", *(TITLES.get(e, e) for e in ENGINES), "Ratio"]
    return markdown(header, [cells(row) for row in rows])


def footprint_table(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        pair = [row["engines"].get(engine) for engine in (OURS, "onnxruntime")]
        memory = [f"{f['added_mib']:.0f}" if f and f["added_mib"] else "" for f in pair]
        return [row["model"], *memory, *(f"{f['load_ms']:.0f}" if f else "" for f in pair)]

    header = ["Model", "acl MiB", "ONNX Runtime MiB", "acl load ms", "ONNX Runtime load ms"]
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
        shapes.append(text(label_x, y + 9, f"{row['ratio']:.2f}", 'font-size="10"'))
    shapes.append(f'<path d="M{left + unit:.0f} {top - 5}V{bottom}" stroke="#7d8590"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{bottom + 5}" '
        'font-family="sans-serif" font-size="12" fill="#7d8590">\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )
