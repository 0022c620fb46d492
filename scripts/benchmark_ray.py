"""Times `etymon.ray` with one worker and with two, of one thread each, on a local cluster."""

import argparse
import pathlib
import shutil
import tempfile
import time

import local_ray


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", help="binaries, or folders: a minute's work or more")
    parser.add_argument("--job", choices=["embed", "identify"], default="embed")
    given = parser.parse_args()
    with local_ray.cluster(2), tempfile.TemporaryDirectory() as folder:
        import etymon.ray

        job, output = getattr(etymon.ray, given.job), pathlib.Path(folder, "table")
        # Starts both workers, which a long run pays for only once.
        job([pathlib.Path(shutil.which(name) or "") for name in ("ls", "cp")], output, part_bytes=1)
        rates = []
        for workers in 1, 2:
            shutil.rmtree(output)
            start = time.perf_counter()
            report = job(given.paths, output, workers=workers)
            seconds = time.perf_counter() - start
            rates.append(report.rows / seconds)
            size = sum(part.stat().st_size for part in output.glob("*.parquet"))
            print(
                f"{workers} worker(s): {report.files} files, {report.rows} functions, {seconds:.1f} s,"
                f" {rates[-1]:.0f} a second, {size / report.rows:.0f} bytes each"
            )
        print(f"two workers reach {rates[1] / rates[0]:.2f} times the rate of one")


if __name__ == "__main__":
    main()
