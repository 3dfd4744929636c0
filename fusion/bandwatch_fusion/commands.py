"""The commands that the center adds to `bandwatch`."""

from bandwatch.cli.registry import RECORDINGS, Command

CENTER = "The fusion center"

COMMANDS = {
    "fuse": Command("bandwatch_fusion.cli.fuse:fuse", RECORDINGS, "Combine recordings from several receivers."),
    "demo": Command("bandwatch_fusion.cli.demo:demo", CENTER, "Run a center and three nodes here, with no hardware."),
    "fusion": Command("bandwatch_fusion.cli.fusion:fusion", CENTER, "Run the center."),
    "enroll": Command("bandwatch_fusion.cli.enroll:enroll", CENTER, "Write the one file that a new node needs."),
    "revoke": Command("bandwatch_fusion.cli.enroll:revoke", CENTER, "Shut a node out, at once."),
    "status": Command("bandwatch_fusion.cli.status:status", CENTER, "Show a running center's zones and nodes."),
    "watch": Command("bandwatch_fusion.cli.watch:watch", CENTER, "Print a running center's verdicts as they come."),
    "models": Command("bandwatch_fusion.cli.models:app", CENTER, "List, train, pin, roll back and export models."),
    "backup": Command("bandwatch_fusion.cli.backup:backup", CENTER, "Copy the center's data, while it runs."),
}
