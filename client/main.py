"""The `homecrew` command."""

import atexit
import gc
import io
import sys

import typer

from client.commands import (
    backups,
    build,
    care,
    demo,
    discuss,
    doctor,
    machines,
    models,
    moderation,
    protocols,
    review,
    serving,
    talk,
    threads,
)
from client.terminal import print_error
from shared.errors import HomecrewError

app = typer.Typer(
    help="A software team of AI agents on your own machine.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    build.fix,
    build.build,
    review.review,
    demo.demo,
    serving.up,
    talk.ask,
    talk.chat,
    discuss.discuss,
    care.status,
    care.log,
    care.reinstate,
    backups.backup,
    backups.restore,
    moderation.moderate,
    doctor.doctor,
    machines.identity,
    machines.join,
    protocols.acp,
    protocols.mcp,
    serving.serve,
):
    app.command()(command)

model_commands = typer.Typer(help="Get and choose the team's models.", no_args_is_help=True)
model_commands.command()(models.setup)
model_commands.command()(models.pull)
model_commands.command()(models.use)
model_commands.command("list")(models.list_models)
app.add_typer(model_commands, name="models")

build_commands = typer.Typer(help="Look after builds.", no_args_is_help=True)
build_commands.command("list")(build.list_builds)
for action in (
    build.show,
    build.diff,
    build.apply,
    build.undo,
    build.say,
    build.answer,
    build.cancel,
    build.resume,
    build.ready,
):
    build_commands.command()(action)
build_commands.command("test")(build.retest)
app.add_typer(build_commands, name="builds")

thread_commands = typer.Typer(help="Find, read, export and delete conversations.", no_args_is_help=True)
thread_commands.command("list")(threads.list_threads)
for use in (threads.search, threads.show, talk.retry, threads.summary, threads.export, threads.delete):
    thread_commands.command()(use)
app.add_typer(thread_commands, name="threads")

agent_commands = typer.Typer(help="Add and remove agents that run on other machines.", no_args_is_help=True)
agent_commands.command()(machines.add)
agent_commands.command()(machines.remove)
app.add_typer(agent_commands, name="agents")

flag_commands = typer.Typer(help="Review what moderation flagged.", no_args_is_help=True)
flag_commands.command("list")(moderation.list_flags)
flag_commands.command()(moderation.show)
flag_commands.command()(moderation.overturn)
flag_commands.command()(moderation.allow)
flag_commands.command()(moderation.allowed)
app.add_typer(flag_commands, name="flags")


def main() -> None:
    # Most of a command's time is importing. That leaves no garbage to look for, and needs no command line of httpx's.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal that lacks a character must not lose the reply.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="homecrew")
    except (HomecrewError, OSError) as error:
        print_error(error, as_json="--json" in sys.argv)
        sys.exit(1)
