"""Installs packages from conda-forge into a folder, for this machine. conda-env.sh runs it."""

# py-rattler is only in the environment that runs this.
# mypy: disable-error-code="import-not-found"

import argparse
import asyncio
import os
from pathlib import Path

import rattler


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cache", type=Path, required=True, help="where downloads are kept")
    add("--used-at", type=Path, required=True, help="where the folder will be moved to")
    add("--no-deps", action="store_true", help="only the packages that are named")
    add("folder", type=Path)
    add("specs", nargs="+")
    return parser.parse_args()


async def install(options: argparse.Namespace) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        options.specs,
        gateway=rattler.Gateway(cache_dir=options.cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    if options.no_deps:
        specs = [rattler.MatchSpec(spec) for spec in options.specs]
        records = [record for record in records if any(spec.matches(record) for spec in specs)]
    await rattler.install(
        records,
        options.folder,
        cache_dir=options.cache / "packages",
        alternative_target_prefix=options.used_at,
        show_progress=os.isatty(2),
    )


if __name__ == "__main__":
    asyncio.run(install(parse_options()))
    # The installer's threads can crash an interpreter that shuts down while they still run.
    os._exit(0)
