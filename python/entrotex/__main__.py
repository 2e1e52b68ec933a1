"""``python -m entrotex``, for when the ``entrotex`` script is not on the path."""

from entrotex.cli.app import main

if __name__ == "__main__":
    main()
