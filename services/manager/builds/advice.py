"""What the user can do about a build that is over, the most promising first."""

from shared.builds import Build, NextStep, Order


def next_steps(build: Build, order: Order) -> list[NextStep]:
    """Each text is for any front end, which adds its own button or command."""
    steps = []
    if not build.is_over or build.status == "verified":
        return []
    if build.flagged:
        return [NextStep(action="change_request", text="Put the request in other words.")]
    failing = {check.kind for check in build.checks if not check.ok}
    if build.packages:
        text = f"The model asked for {', '.join(build.packages)}. If you trust that, allow it and try again."
        steps.append(NextStep(action="allow_packages", text=text))
    if build.is_resumable:
        text = "Go on from where it stopped." if build.error else "Give the team as many rounds again."
        steps.append(NextStep(action="resume", text=text))
    if build.status == "unverified" and build.changed and not build.obstacle:
        text = "Add a test of what it should do. The team mends the code if that fails."
        steps.append(NextStep(action="add_test", text=text))
    can_be_wrong = "team_tests" in failing or ("user_tests" in failing and order.tests)
    if can_be_wrong and not build.obstacle:
        steps.append(NextStep(action="edit_tests", text="If a failing test is wrong, correct or remove it."))
    if build.repo and not build.changed and build.status != "cancelled":
        steps.append(NextStep(action="change_check", text="If other tests are meant, give their command."))
    if build.status in ("failed", "unverified") and not build.error:
        steps.append(NextStep(action="change_request", text="Say more, or give examples, and run it again."))
    return steps
