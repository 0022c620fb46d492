rows = [f"a", "b", "c"], {"a", f"b", "c"}, [(1, 2), (f"a", 1), (4, 5)]
table = {f"a": 1, "b": 2}, {"a": 1, **rest, f"c": 2, "d": 3}
line = f"a" + "b", f"-" * 30, "-" * 5000
found = key in {f"a", "b"}, key in [f"a", "b"], ["a", "b", "c", *rest]
for key in {f"a", "b", "c"}:
    pass
