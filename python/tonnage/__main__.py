"""`python -m tonnage` hands over to the program, for an environment whose commands are not on PATH."""

import os
import sys

from tonnage._errors import Error
from tonnage._program import find_program


def main() -> None:
    try:
        program = find_program()
    except Error as error:
        sys.exit(f"error: {error}")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
