"""Draws speed_bench's output as an SVG: chart.py TITLE < output.txt > chart.svg"""

import math
import sys
from html import escape

COLOURS = {"forward": "#1b6ca8", "data": "#d9822b", "weights": "#3a9d5d", "gemm": "#7b5ea7"}
WIDTH, HEIGHT, LEFT, TOP, BOTTOM = 900, 320, 45, 50, 45
TICKS = [0.8, 1.0, 1.25, 1.5, 2.0, 2.4]


def read_speeds() -> dict[str, dict[str, float]]:
    """By the problem's line number, then its direction."""
    speeds: dict[str, dict[str, float]] = {}
    for row in map(str.split, sys.stdin):
        if len(row) > 6 and ":" in row[0] and row[1] in COLOURS:
            speeds.setdefault(row[0].rpartition(":")[2], {})[row[1]] = float(row[6])
    return speeds


def height_of(speed: float) -> float:
    share = math.log(speed / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(HEIGHT - BOTTOM - min(max(share, 0), 1) * (HEIGHT - TOP - BOTTOM), 1)


def text(x: float, y: float, words: str, colour: str = "#222", anchor: str = "middle") -> str:
    return (
        f'<text x="{x:g}" y="{y:g}" fill="{colour}" text-anchor="{anchor}">{escape(words)}</text>'
    )


def draw(title: str, speeds: dict[str, dict[str, float]]) -> list[str]:
    kinds = [kind for kind in COLOURS if any(kind in each for each in speeds.values())]
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 24, title, anchor="start"),
    ]
    shapes.append(text(WIDTH / 2, HEIGHT - 8, "Line of the workload"))
    for index, kind in enumerate(reversed(kinds)):
        shapes.append(text(WIDTH - 40 - 65 * index, 24, kind, COLOURS[kind]))
    for tick in TICKS[:-1]:
        y, colour = height_of(tick), "#222" if tick == 1 else "#ddd"
        shapes.append(f'<path d="M{LEFT} {y}H{WIDTH - 10}" stroke="{colour}"/>')
        shapes.append(text(LEFT - 6, y + 4, f"{tick:g}×", anchor="end"))
    pitch = (WIDTH - LEFT - 10) / len(speeds)
    bar = round(pitch / (len(kinds) + 1), 1)
    for place, (line, by_kind) in enumerate(speeds.items()):
        shapes.append(text(round(LEFT + (place + 0.5) * pitch), HEIGHT - BOTTOM + 16, line))
        for kind, speed in by_kind.items():
            x = round(LEFT + place * pitch + (kinds.index(kind) + 1) * bar, 1)
            path = f"M{x} {height_of(1)}V{height_of(speed)}"
            shapes.append(f'<path d="{path}" stroke="{COLOURS[kind]}" stroke-width="{bar}"/>')
    return shapes


def main() -> None:
    size = f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>')
    print(*draw(sys.argv[1], read_speeds()), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
