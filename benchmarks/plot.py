"""Draws docs/images/speed.png from the first table in docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
ROW = re.compile(r"^\| ([^|]+) \| ([\d,]+) \| ([\d,]+) \| ([\d.]+) \|", re.M)


def main() -> None:
    headline = (DOCS / "performance.md").read_text().split("\n## ")[0]
    works, ours, theirs, ratios = zip(*ROW.findall(headline), strict=True)
    figure, axes = plt.subplots(figsize=(8, 3.8), layout="constrained")
    for shift, rates, colour, name in (
        (-0.2, ours, "#d6632f", "Tickwire, over gRPC"),
        (0.2, theirs, "#4a6fb5", "the faster of ale-py and EnvPool, in process"),
    ):
        places = [place + shift for place in range(len(works))]
        lengths = [int(rate.replace(",", "")) for rate in rates]
        bars = axes.barh(places, lengths, 0.38, color=colour, label=name)
        if rates is ours:
            axes.bar_label(bars, [f"{ratio} ×" for ratio in ratios], padding=4)
    axes.set_yticks(range(len(works)), works)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("decisions a second on two cores, mean of eight games")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
