"""Which repository a command means."""

from pathlib import Path

from shared.datafiles import expanded
from shared.home import is_home, is_own_checkout


def current_repository() -> Path | None:
    """The git repository around the current folder, unless that is a Homecrew home or Homecrew's own checkout."""
    here = Path.cwd()
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
    return None if top is None or is_home(here) or is_home(top) or is_own_checkout(top) else top


def target(project: str | None, repo: Path | None) -> dict[str, str]:
    """The fields of an order that say where to work. Empty where nothing does."""
    repo = expanded(repo).absolute() if repo else None if project else current_repository()
    return {name: str(value) for name, value in (("project", project), ("repo", repo)) if value}
