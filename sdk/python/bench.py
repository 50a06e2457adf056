"""Prints the median milliseconds of each program, on an embedded node of PADDOCK_BINARY.

Usage: python3 bench.py '{"run": "1", "call": "calc.double({n: 1})"}' [blocking]
"""

import asyncio
import json
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "src"))

from paddock import Paddock, tool

WARM_UP = 50
RUNS = 300


async def double(n: int) -> int:
    return n * 2


def double_blocking(n: int) -> int:
    return n * 2


async def measure(programs: dict[str, str], blocking: bool) -> dict[str, float]:
    providers = {"calc": [tool(double_blocking, name="double") if blocking else double]}
    medians = {}
    async with Paddock() as paddock:
        for name, code in programs.items():
            times = []
            for _ in range(WARM_UP + RUNS):
                start = time.perf_counter()
                await paddock.execute(code, providers=providers)
                times.append((time.perf_counter() - start) * 1000)
            medians[name] = round(statistics.median(times[WARM_UP:]), 4)
    return medians


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["blocking"]):
        sys.exit(__doc__)
    print(json.dumps(asyncio.run(measure(json.loads(sys.argv[1]), blocking=len(sys.argv) > 2))))
