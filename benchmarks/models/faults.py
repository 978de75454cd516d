"""Small repairs: a tuning task's reference solution with one fault put in, and the test that shows it."""

import re
import subprocess
import sys

from benchmarks.builds.tasks import Task

# The task, and the text that is replaced in its solution.
FAULTS = {
    "humaneval-1": ("current_depth -= 1", "current_depth += 1"),
    "humaneval-9": ("max(running_max, n)", "min(running_max, n)"),
    "humaneval-25": ("if n > 1:", "if n > 3:"),
    "humaneval-43": ("range(i + 1, len(l))", "range(i, len(l))"),
    "humaneval-61": ("return depth == 0", "return depth >= 0"),
    "humaneval-65": ("s[::-1]", "s"),
}


def broken(task: Task) -> str:
    assert task.function
    right, wrong = FAULTS[task.name]
    assert right in task.function.canonical_solution
    return task.function.prompt.lstrip() + task.function.canonical_solution.replace(right, wrong)


def repair_request(task: Task) -> str:
    assert task.function
    name = task.function.entry_point
    program = f"{broken(task)}\n{task.function.test}\ncheck({name})\n"
    trace = subprocess.run([sys.executable, "-I", "-c", program], capture_output=True, text=True).stderr
    check = re.findall(r"(?m)^ +(assert .*)$", trace)[-1].replace("candidate", name)
    return f"This function has a bug. Fix it.\n\n```python\n{broken(task)}```\n\nThis check fails:\n{check}"
