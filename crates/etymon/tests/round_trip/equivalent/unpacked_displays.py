from __future__ import annotations

callback: Callable[..., None]


def forward(call, first, rest, options):
    call(*(first, *rest), **options)
    call(first, *rest, **{**options, "key": first})
