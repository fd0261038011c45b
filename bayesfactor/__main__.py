"""`python -m bayesfactor`."""

from bayesfactor.cli import main

raise SystemExit(main())
