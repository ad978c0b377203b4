"""Nodes for the shipped examples other than the primes. Each returns None for a goal that is not its own."""

from tests.scripted import call

KERNEL = r"""
#include <stdio.h>
#include <time.h>
#define N 384
static double a[N][N], b[N][N], c[N][N];
#define EACH(i) for (int i = 0; i < N; i++)
int main(void) {
    struct timespec from, to;
    EACH(i) EACH(j) { a[i][j] = i + 1; b[i][j] = j + 1; }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
    LOOPS c[i][j] += a[i][k] * b[k][j];
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &to);
    EACH(i) EACH(j) if (c[i][j] != (double)N * (i + 1) * (j + 1)) return 1;
    double seconds = to.tv_sec - from.tv_sec + (to.tv_nsec - from.tv_nsec) * 1e-9;
    printf("{\"params\": {\"n\": %d}, \"gflops\": %f}\n", N, 2e-9 * N * N * N / seconds);
}
"""
PACKING = """
import json
circles = [[(column + 0.5) / 5, (row + 0.5) / 5, 0.1] for row in range(5) for column in range(5)]
json.dump([*circles, [0.2, 0.2, GAP]], open("packing.json", "w"))
"""
TUNING = """
import csv, json, math, os, random
rows = [[float(cell) for cell in row] for row in list(csv.reader(open("samples.csv")))[1:]]
random.Random(int(os.environ.get("ARI_SEED", 0))).shuffle(rows)
correct = 0
for fold in range(5):
    train = [row for index, row in enumerate(rows) if index % 5 != fold]
    for row in rows[fold::5]:
        nearest = sorted(train, key=lambda other: math.dist(other[:COLUMNS], row[:COLUMNS]))[:NEIGHBOURS]
        correct += round(sum(other[-1] for other in nearest) / len(nearest)) == row[-1]
print(json.dumps({"params": {"neighbours": NEIGHBOURS, "columns": COLUMNS}, "accuracy": correct / len(rows)}))
"""
DIRECTIONS = {
    "gflops": "Swap the two inner loops, so that memory is read in order",
    "sum_of_radii": "Use a five by five grid, with the last circle in a gap",
    "accuracy": "Leave out the two noisy columns and vote among more neighbours",
}


def example_node(metric, attempt):
    """The file, its content and the measuring command."""
    if metric == "gflops":
        loops = "EACH(i) EACH(k) EACH(j)" if attempt else "EACH(i) EACH(j) EACH(k)"
        code = f"// attempt {attempt}" + KERNEL.replace("LOOPS", loops)
        return _steps("product.c", code, "cc -O3 -o product product.c && ./product")
    if metric == "sum_of_radii":
        return _steps("pack.py", PACKING.replace("GAP", f"0.0414 * {attempt} / {attempt + 1}"), "python3 pack.py")
    if metric == "accuracy":
        code = TUNING.replace("COLUMNS", "2" if attempt else "4").replace("NEIGHBOURS", str(1 + 2 * (attempt % 9)))
        return _steps("tune.py", f"# attempt {attempt}{code}", "python3 tune.py")
    return None


def _steps(path, content, command):
    return [
        call("write_code", path=path, content=content),
        call("emit_results", command=command, summary=f"Wrote {path}."),
    ]
