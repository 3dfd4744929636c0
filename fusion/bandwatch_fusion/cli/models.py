"""`bandwatch models`."""

import json
import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer
from rich.console import Console, Group

from bandwatch.cli.groups import option_group
from bandwatch.detect.model import UNTRAINED, Model
from bandwatch.errors import BandwatchError
from bandwatch_fusion.cli.display import Format, FormatOption, Json, plain, table, table_console
from bandwatch_fusion.cli.options import CenterOption, DataOption, TokenOption
from bandwatch_fusion.client import CenterClient

POLL_S = 0.25
LEGEND = "Scores are shares of bins, by the zone's own labels; in brackets, with no model."

ZoneOption = Annotated[str | None, typer.Option("--zone", help="Needed if there are several zones.")]
VersionArgument = Annotated[str | None, typer.Argument(help="Such as v7. By default the one in use.")]


def _client(*, center: CenterOption = None, token: TokenOption = None, data: DataOption = None) -> CenterClient:
    return CenterClient(center, token, data)


with_client = option_group("client", _client)
app = typer.Typer()


@app.callback(invoke_without_command=True)
def models(
    context: typer.Context,
    zone: ZoneOption = None,
    format: FormatOption = Format.TABLE,
    center: CenterOption = None,
    token: TokenOption = None,
    data: DataOption = None,
) -> None:
    """List a running center's models, with their scores and which node runs which."""
    if context.invoked_subcommand:
        # Options typed before the subcommand count as if they came after it.
        context.default_map = {context.invoked_subcommand: context.params}
        return
    answer = CenterClient(center, token, data).get("models", zone=zone)
    if format is Format.JSON:
        print(json.dumps(answer))
    else:
        _print(*answer["zones"])


@app.command()
@with_client
def train(
    zone: ZoneOption = None,
    propose: Annotated[Path | None, typer.Option(metavar="FILE", help="Gate this model, and train none.")] = None,
    *,
    client: CenterClient,
) -> None:
    """Train now, and wait for the gate's verdict. The exit status is 1 unless the model is promoted."""
    proposal = Model.load(propose).to_bytes().decode() if propose else None
    promise = client.post("models/train", {"zone": zone, "model": proposal})
    with Console(stderr=True).status("Training"):
        while (state := client.get("models", zone=promise["zone"])["zones"][0])["training"] == promise["version"]:
            time.sleep(POLL_S)
    training = next((one for one in state["trainings"] if one["version"] == promise["version"]), None)
    if training is None:
        raise BandwatchError("the training left no record: see the center's log")
    _print(state | {"trainings": [training]})
    raise typer.Exit(training["outcome"] != "promoted")


@app.command()
@with_client
def pin(
    version: Annotated[str | None, typer.Argument(help="Such as v7, or untrained. By default the one in use.")] = None,
    zone: ZoneOption = None,
    *,
    client: CenterClient,
) -> None:
    """Freeze a zone on one model, for a study that must be repeatable."""
    _confirm(client.post("models/pin", {"zone": zone, "version": version}))


@app.command()
@with_client
def unpin(zone: ZoneOption = None, *, client: CenterClient) -> None:
    """Let a zone learn again."""
    _confirm(client.post("models/unpin", {"zone": zone}))


@app.command()
@with_client
def rollback(zone: ZoneOption = None, *, client: CenterClient) -> None:
    """Go back to the model before, and pin it."""
    _confirm(client.post("models/rollback", {"zone": zone}))


@app.command()
@with_client
def export(
    version: VersionArgument = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default VERSION.model.")] = None,
    zone: ZoneOption = None,
    *,
    client: CenterClient,
) -> None:
    """Save a model as a file, for `detect --model FILE`."""
    if version is None:
        in_use = {state["version"] for state in client.get("models", zone=zone)["zones"]} - {UNTRAINED}
        if len(in_use) != 1:
            raise BandwatchError("say which version or --zone" if in_use else "no model is in use")
        version = in_use.pop()
    model = Model.from_bytes(client.request("GET", f"models/{quote(version, safe='')}/file").content)
    output = output or Path(f"{model.version}.model")
    output.write_bytes(model.to_bytes())
    typer.echo(f"Wrote model {model.version} to {output}.", err=True)


def _headline(state: Json) -> str:
    doing = f"training {state['training']}" if state["training"] else state["obstacle"] or "learning"
    return f"Zone {state['zone']} uses {state['version']}; {doing}."


def _confirm(state: Json) -> None:
    Console(soft_wrap=True).print(plain(_headline(state)))


def _print(*states: Json) -> None:
    table_console().print(*map(_zone, states), *([LEGEND] if any(state["trainings"] for state in states) else []))


def _zone(state: Json) -> Group:
    running = defaultdict(list)
    for node, version in sorted(state["nodes"].items()):
        running[version].append(node)
    trainings = table("Version", "Time (UTC)", "Outcome", "Missed", "False", "New missed")
    reasons = []
    for training in state["trainings"]:
        scores = training["scores"]
        shares = [
            f"{scores['candidate'][name]:{form}} ({scores['untrained'][name]:{form}})" if scores else ""
            for name, form in (("missed", ".0%"), ("false", ".2%"), ("missed_new", ".0%"))
        ]
        cells = training["version"], training["time"][5:16].replace("T", " "), training["outcome"]
        style = "bold" if training["version"] == state["version"] else ""
        trainings.add_row(*map(plain, (*cells, *shares)), style=style)
        if training["outcome"] != "promoted" or style:
            reasons.append(plain(f"{training['version']} for {training['method']}: {training['reason']}"))
    return Group(
        plain(_headline(state), "bold"),
        *(plain(f"Running {version}: {', '.join(nodes)}") for version, nodes in running.items()),
        Group("", trainings, "", *reasons) if state["trainings"] else Group(),
        "",
    )
