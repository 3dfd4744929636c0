"""The commands that the node adds to `bandwatch`."""

from bandwatch.cli.registry import Command

RECEIVER = "With a receiver"

COMMANDS = {
    "scan": Command("bandwatch_node.cli.scan:scan", RECEIVER, "Watch a range live, with no center."),
    "node": Command("bandwatch_node.cli.node:node", RECEIVER, "Run a node that reports to a center."),
    "doctor": Command("bandwatch_node.cli.doctor:doctor", RECEIVER, "Check a node's set-up, and say how to mend it."),
    "calibrate": Command(
        "bandwatch_node.cli.calibrate:calibrate", RECEIVER, "Record the floor and spurs with the antenna off."
    ),
}
