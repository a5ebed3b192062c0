"""What `agentdiff-action` and `python -m agentdiff_action` run."""

import gc


def main() -> None:
    # A comparison is short and makes no cycles, so searching for them only adds a tenth to its
    # time: while importing, after each stage, and at exit. `record` turns the collector back on.
    gc.disable()
    from agentdiff_action import cli

    try:
        cli.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
