# python >= 3.12
x = f"{"\n".join(a)} {"a"} {f"{f"{f"{f"{f"{b}"}"}"}"}"}"
