"""`python -m featstab`."""

from featstab.cli import main

main()
