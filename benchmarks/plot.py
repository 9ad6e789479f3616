"""Draws docs/images/speed.png from the table in docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
WORKS = ["one agent", "16 in lock-step", "64 in lock-step", "64 pipelined"]
COLOURS = {
    "Tickwire": "#d6632f",
    "ale-py": "#4a6fb5",
    "EnvPool": "#8fb0dd",
    "AsyncVectorEnv": "#7fb08a",
    "bare emulators": "#c3c6cc",
}
ROW = re.compile(r"^\| (\w+), ([^,|]+)[^|]*\| ([^|]+) \| ([^,|]+)[^|]*\| ([^|]+) \|", re.M)


def read_rates() -> dict[str, dict[str, dict[str, list[float]]]]:
    """Game, then work, then engine, with its median, least and most."""
    rates: dict[str, dict[str, dict[str, list[float]]]] = {}
    for game, work, ours, engine, theirs in ROW.findall((DOCS / "performance.md").read_text()):
        if game != "CartPole" and work.strip() in WORKS:
            engines = rates.setdefault(game, {}).setdefault(work.strip(), {})
            for name, cell in (("Tickwire", ours), (engine.strip(), theirs)):
                engines[name] = [float(n) for n in re.findall(r"\d+", cell.replace(",", ""))]
    return rates


def main() -> None:
    rates = read_rates()
    figure, panels = plt.subplots(
        1, len(rates), figsize=(12, 3.8), sharey=True, layout="constrained"
    )
    bars = {}
    for panel, (game, works) in zip(panels, rates.items(), strict=True):
        for place, work in enumerate(WORKS):
            engines = [name for name in COLOURS if name in works[work]]
            for nth, name in enumerate(engines):
                median, least, most = works[work][name]
                x = place + (nth - (len(engines) - 1) / 2) * 0.17
                spread = [[median - least], [most - median]]
                bars[name] = panel.bar(
                    x, median, 0.16, color=COLOURS[name], yerr=spread, error_kw={"lw": 0.7}
                )
        panel.set_title(game)
        panel.set_xticks(range(len(WORKS)), [work.replace(" ", "\n", 1) for work in WORKS])
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("decisions a second")
    names = [name for name in COLOURS if name in bars]
    figure.legend(
        [bars[n] for n in names], names, loc="outside lower center", ncols=5, frameon=False
    )
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
