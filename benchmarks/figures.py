"""A measured figure beside its target."""


def at_most(name, value, unit, target):
    return {"measure": name, "value": round(value, 3), "unit": unit, "target": target, "met": value <= target}


def at_least(name, value, unit, target):
    return at_most(name, value, unit, target) | {"met": value >= target}
