"""python -m bench.run"""

from typing import Any

from bench.cli.command import run_command, taking
from bench.study.options import Options


@taking(Options)
def main(**options: Any) -> None:
    """Find out which features, selector and model suit your chest X-rays, how sure that is, and
    what each costs. The same command again resumes or extends the study."""
    from bench import run_study

    run_study(**options)


if __name__ == "__main__":
    run_command(main, "Stopped. Finished trials are kept; run the same command to go on.")
