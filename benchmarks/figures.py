"""A measured figure beside its target, and beside ARI 0.9's where that was measured."""


def figure(name, value, unit, ari_0_9=None):
    """One without a target, which explains its neighbour."""
    return {"measure": name, "value": round(value, 3), "unit": unit, "target": None, "met": None, "ari_0_9": ari_0_9}


def at_most(name, value, unit, target, ari_0_9=None):
    return figure(name, value, unit, ari_0_9) | {"target": target, "bound": "≤", "met": value <= target}


def at_least(name, value, unit, target, ari_0_9=None):
    return figure(name, value, unit, ari_0_9) | {"target": target, "bound": "≥", "met": value >= target}


def table(figures):
    """In Markdown, with its columns lined up for a terminal."""
    rows = [["Measure", "ARI 0.9", "Measured", "Target", "Met"], *map(_cells, figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _cells(row):
    def amount(number):
        return f"{number}{'' if row['unit'] in ('', '×', '%') else ' '}{row['unit']}"

    if row["target"] is None:
        return [row["measure"], row.get("ari_0_9") or "", amount(row["value"]), "", ""]
    target = f"{row.get('bound', '')} {amount(row['target'])}".strip()
    return [row["measure"], row.get("ari_0_9") or "", amount(row["value"]), target, "yes" if row["met"] else "NO"]
