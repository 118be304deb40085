"""`python -m tisim.cli` is the `tisim` program."""

from tisim.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
