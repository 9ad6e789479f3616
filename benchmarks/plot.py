"""Draws docs/images/speed.png from the first table in docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
ROW = re.compile(r"^\| ([^|]+) \|" + r" ([\d,.]+) \|" * 5, re.M)


def main() -> None:
    headline = (DOCS / "performance.md").read_text().split("\n## ")[0]
    works, local, remote, peer, local_ratios, remote_ratios = zip(
        *ROW.findall(headline), strict=True
    )
    figure, axes = plt.subplots(figsize=(8, 4.6), layout="constrained")
    for shift, rates, ratios, colour, name in (
        (-0.28, local, local_ratios, "#d6632f", "Tickwire in process"),
        (0.0, remote, remote_ratios, "#eeb08a", "Tickwire over gRPC"),
        (0.28, peer, (), "#4a6fb5", "the faster of ale-py and EnvPool"),
    ):
        places = [place + shift for place in range(len(works))]
        lengths = [int(rate.replace(",", "")) for rate in rates]
        bars = axes.barh(places, lengths, 0.26, color=colour, label=name)
        if ratios:
            axes.bar_label(bars, [f"{ratio} ×" for ratio in ratios], padding=4)
    axes.set_yticks(range(len(works)), works)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("decisions a second on two cores, mean of eight games")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
