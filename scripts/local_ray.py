"""A Ray cluster for tests and benchmarks, which talks to nothing outside this machine."""

import contextlib
import os
import pathlib
import tempfile
from collections.abc import Callable, Iterator
from unittest import mock

SETTINGS = {
    # Despite its name, this binds to loopback on any system. Ray reads it when it is imported.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
}


@contextlib.contextmanager
def cluster(workers: int, on_start: Callable[[], None] | None = None) -> Iterator[None]:
    """Enter it before anything imports Ray. Each worker first calls `on_start`."""
    with (
        tempfile.TemporaryDirectory() as home,
        mock.patch.dict(os.environ, SETTINGS, HOME=home),
    ):
        # Without this file, Ray asks the clouds' metadata services where it runs, even with usage
        # statistics off. It asks them about a TPU too, unless told that there is none.
        pathlib.Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        import ray
        from ray._private import ray_constants

        assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported too early"
        ray.init(
            address="local",
            num_cpus=workers,
            num_gpus=0,
            resources={"TPU": 0},
            object_store_memory=100 << 20,
            include_dashboard=False,
            runtime_env={"worker_process_setup_hook": on_start} if on_start else None,
            _temp_dir=home,
        )
        try:
            yield
        finally:
            ray.shutdown()
