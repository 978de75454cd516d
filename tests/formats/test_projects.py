"""A project and its build as release 0.1 left them: every round is a commit in the project's own repository."""

import json
import sqlite3
from contextlib import closing

from tests.building import DOUBLE, RIGHT, WRONG, Builder, fenced, git, repository
from tests.trees import put

LOG = "[2026-12-01 10:00:00 +0000] 0123abcd Building app (python)\n"


async def test_its_files_are_read_and_it_is_undone_applied_and_changed(crew):
    team = await Builder(crew).needs("python")
    folder = repository(team.folder(), {"notes.txt": "mine\n"})
    commits = [git(folder, "rev-parse", "HEAD").strip()]
    for code in (WRONG, RIGHT):
        put(folder, {"twice.py": code})
        git(folder, "add", "--all")
        git(folder, "commit", "-qm", "Generate", "--author=Homecrew <homecrew@localhost>")
        commits.append(git(folder, "rev-parse", "HEAD").strip())
    put(folder, {"run.log": LOG, ".git/info/exclude": "/run.log\n"})
    build = {"id": "0123abcd", "project": "app", "path": str(folder), "status": "verified", "lang": "python"}
    state = {
        "order": {"request": DOUBLE, "project": "app"},
        "build": build,
        "origin": None,
        "rounds": commits[1:],
    }
    state |= {"base_commit": commits[0], "last_commit": commits[2]}
    with closing(sqlite3.connect(crew.settings.record_path)) as record, record:
        values = ["0123abcd", "app", json.dumps(state)]
        record.execute("INSERT INTO builds (id, project, is_over, state) VALUES (?, ?, 1, ?)", values)

    files = [(await crew.get(f"/builds/app/files/twice.py{query}")).text for query in ("?round=1", "")]
    assert (files, b"+    return 2 * n" in await team.patch(build)) == ([WRONG, RIGHT], True)
    await crew.post("/builds/app/undo")
    assert not (folder / "twice.py").exists()
    await crew.post("/builds/app/apply")
    team.says(code=[fenced("def triple(n):\n    return 3 * n\n")])
    assert (await team.build("Add triple(n). triple(2) == 6"))["status"] == "verified"
    assert (folder / "twice.py").read_text().startswith(RIGHT)
    assert ((folder / "run.log").read_text().startswith(LOG), git(folder, "status", "--short")) == (True, "")
