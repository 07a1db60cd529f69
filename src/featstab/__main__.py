"""`python -m featstab`."""

from featstab.cli.app import main

main()
